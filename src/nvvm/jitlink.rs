//! NVIDIA's assembler and linker as a library, loaded at run time.

#![allow(unsafe_code)]

use std::collections::HashMap;
use std::ffi::{CString, c_char, c_int, c_void};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{LazyLock, Mutex, PoisonError};

use gpu_opt_passes::mlir::guard;

type Handle = *mut c_void;
type GetSize = unsafe extern "C" fn(Handle, *mut usize) -> c_int;
type GetData = unsafe extern "C" fn(Handle, *mut u8) -> c_int;

/// Values of `nvJitLinkInputType`.
#[derive(Clone, Copy)]
pub(super) enum Input {
    Cubin = 1,
    Ptx = 2,
}

pub(super) struct JitLink {
    create: unsafe extern "C" fn(*mut Handle, u32, *const *const c_char) -> c_int,
    destroy: unsafe extern "C" fn(*mut Handle) -> c_int,
    add_data: unsafe extern "C" fn(Handle, c_int, *const u8, usize, *const c_char) -> c_int,
    complete: unsafe extern "C" fn(Handle) -> c_int,
    cubin: (GetSize, GetData),
    log: (GetSize, GetData),
    /// After a crash its locks and tables cannot be trusted.
    crashed: AtomicBool,
    _library: libloading::Library,
}

/// The function `nvJitLink<name>`, which early releases of CUDA 12 export only under a versioned name.
///
/// # Safety
/// `T` must be its type.
unsafe fn entry<T: Copy>(library: &libloading::Library, name: &str) -> Result<T, libloading::Error> {
    // SAFETY: the caller's promise.
    let get = |symbol: String| unsafe { library.get::<T>(symbol.as_bytes()) }.map(|function| *function);
    get(format!("nvJitLink{name}")).or_else(|_| get(format!("__nvJitLink{name}_12_0")))
}

impl JitLink {
    /// Each library is loaded once and stays loaded: it keeps thread-local state whose destructors are in it.
    pub fn load(path: &Path) -> Option<&'static Self> {
        static LOADED: LazyLock<Mutex<HashMap<PathBuf, Option<&'static JitLink>>>> = LazyLock::new(Mutex::default);
        let mut loaded = LOADED.lock().unwrap_or_else(PoisonError::into_inner);
        *loaded.entry(path.to_owned()).or_insert_with(|| Some(Box::leak(Box::new(Self::open(path).ok()?))))
    }

    fn open(path: &Path) -> Result<Self, libloading::Error> {
        // SAFETY: the library is a part of the toolkit that the user chose, and the types are those of nvJitLink.h.
        unsafe {
            let library = libloading::Library::new(path)?;
            Ok(Self {
                create: entry(&library, "Create")?,
                destroy: entry(&library, "Destroy")?,
                add_data: entry(&library, "AddData")?,
                complete: entry(&library, "Complete")?,
                cubin: (entry(&library, "GetLinkedCubinSize")?, entry(&library, "GetLinkedCubin")?),
                log: (entry(&library, "GetInfoLogSize")?, entry(&library, "GetInfoLog")?),
                crashed: AtomicBool::new(false),
                _library: library,
            })
        }
    }

    /// The cubin and the log, or `None` on any failure: `ptxas` gives the better account of one.
    pub fn link(&self, kind: Input, inputs: &[&[u8]], options: &[String]) -> Option<(Vec<u8>, String)> {
        if self.crashed.load(Ordering::Relaxed) {
            return None;
        }
        let options = options.iter().map(|option| CString::new(option.as_str()).ok()).collect::<Option<Vec<_>>>()?;
        let options: Vec<_> = options.iter().map(|option| option.as_ptr()).collect();
        // PTX must end in a zero.
        let inputs: Vec<_> = inputs.iter().map(|input| [input, &[0][..]].concat()).collect();
        let length = |input: &Vec<u8>| input.len() - usize::from(matches!(kind, Input::Cubin));
        // SAFETY: the handle is used only between its creation and its destruction, the options and the inputs
        // outlive it, and each buffer has the size that the library asked for.
        let link = || unsafe {
            let mut handle = std::ptr::null_mut();
            let created = (self.create)(&raw mut handle, options.len() as u32, options.as_ptr()) == 0;
            let add = |input: &Vec<u8>| {
                (self.add_data)(handle, kind as c_int, input.as_ptr(), length(input), c"input".as_ptr()) == 0
            };
            let linked = created && inputs.iter().all(add) && (self.complete)(handle) == 0;
            let fetch = |(get_size, get_data): (GetSize, GetData)| {
                let mut size = 0;
                let mut data = (linked && get_size(handle, &raw mut size) == 0).then(|| vec![0; size + 1])?;
                (get_data(handle, data.as_mut_ptr()) == 0).then(|| data[..size].to_vec())
            };
            let result = fetch(self.cubin).zip(fetch(self.log));
            if !handle.is_null() {
                (self.destroy)(&raw mut handle);
            }
            result
        };
        let (cubin, log) = guard(link).inspect_err(|_| self.crashed.store(true, Ordering::Relaxed)).ok()??;
        Some((cubin, String::from_utf8_lossy(&log).into_owned()))
    }
}
