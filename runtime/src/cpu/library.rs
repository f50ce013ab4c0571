//! Loads a CPU object, which is a shared library, from memory.

use std::collections::HashMap;
use std::fs::File;
use std::io::Write;
use std::ops::Range;
use std::os::fd::{AsRawFd, FromRawFd};
use std::sync::{Arc, Once};

use gpu_opt_objects::{Image, Kernel, cpu};
use libloading::os::unix::{self, RTLD_GLOBAL, RTLD_LOCAL, RTLD_NOW};

use super::abi::Entry;
use crate::{Error, Result};

pub(super) struct Library {
    library: unix::Library,
    /// The loader knows a library by its path, so the descriptor's number must not be reused while it is loaded.
    _file: File,
    sites: HashMap<u32, String>,
    pub shared_memory_limit: u64,
}

fn refused(error: impl ToString) -> Error {
    Error::Call("loading the object", error.to_string())
}

impl Library {
    pub fn load(image: &Image<'_>) -> Result<Self> {
        static HELPERS: Once = Once::new();
        // Kernels call the C math library and the compiler's helpers, which the program may not be linked with.
        HELPERS.call_once(|| {
            for name in ["libm.so.6", "libgcc_s.so.1"] {
                // SAFETY: these are the system's own libraries.
                std::mem::forget(unsafe { unix::Library::open(Some(name), RTLD_NOW | RTLD_GLOBAL) });
            }
        });
        // SAFETY: the name is a C string, and the new descriptor has no other owner.
        let mut file = unsafe {
            let descriptor = libc::memfd_create(c"gpu-opt kernels".as_ptr(), libc::MFD_CLOEXEC);
            if descriptor < 0 {
                Err(refused(std::io::Error::last_os_error()))
            } else {
                Ok(File::from_raw_fd(descriptor))
            }
        }?;
        file.write_all(&image.bytes).map_err(refused)?;
        let path = format!("/proc/self/fd/{}", file.as_raw_fd());
        // SAFETY: the compiler gives an object no initializers, and `Device::load` says that it must be trusted.
        let library = unsafe { unix::Library::open(Some(path), RTLD_NOW | RTLD_LOCAL) }.map_err(refused)?;

        let metadata = &image.contents.metadata;
        let sites = metadata.get(cpu::SITES).and_then(|sites| sites.as_object()).into_iter().flatten();
        let sites = sites.filter_map(|(site, place)| Some((site.parse().ok()?, place.as_str()?.to_owned()))).collect();
        let shared_memory_limit = metadata.get(cpu::SHARED_MEMORY_LIMIT).and_then(|it| it.as_u64()).unwrap_or(0);
        Ok(Self { library, _file: file, sites, shared_memory_limit })
    }

    /// Such as ` at in.mlir:3:5`, or nothing.
    pub fn place_of(&self, site: u32) -> String {
        self.sites.get(&site).map_or(String::new(), |place| format!(" at {place}"))
    }
}

pub(super) struct Function {
    pub name: String,
    pub entry: Entry,
    /// The addresses of all its library's code.
    pub code: Range<usize>,
    pub subgroup_size: usize,
    pub library: Arc<Library>,
}

impl Function {
    pub fn find(library: Arc<Library>, kernel: &Kernel) -> Result<Self> {
        let symbol = kernel.other.get(cpu::ENTRY).and_then(|it| it.as_str()).unwrap_or_default();
        // SAFETY: the table names an entry function, and `library` is kept with its address.
        let entry = unsafe { *library.library.get::<Entry>(symbol.as_bytes()).map_err(refused)? };
        let subgroup_size = if kernel.wavefront_size == Some(64) { 64 } else { 32 };
        Ok(Self { name: kernel.name.clone(), entry, code: segment_around(entry as usize), subgroup_size, library })
    }
}

/// The loaded segment that holds `address`.
fn segment_around(address: usize) -> Range<usize> {
    unsafe extern "C" fn visit(info: *mut libc::dl_phdr_info, _: usize, found: *mut libc::c_void) -> libc::c_int {
        // SAFETY: the loader passes a description of a mapped object, and `found` is the range below.
        let (info, found) = unsafe { (&*info, &mut *found.cast::<Range<usize>>()) };
        // SAFETY: the description has this many headers.
        let headers = unsafe { std::slice::from_raw_parts(info.dlpi_phdr, info.dlpi_phnum.into()) };
        for header in headers.iter().filter(|header| header.p_type == libc::PT_LOAD) {
            let start = info.dlpi_addr.wrapping_add(header.p_vaddr) as usize;
            let segment = start..start + header.p_memsz as usize;
            if segment.contains(&found.start) {
                *found = segment;
                return 1;
            }
        }
        0
    }
    let mut found = address..address;
    // SAFETY: the range outlives the call.
    unsafe { libc::dl_iterate_phdr(Some(visit), (&raw mut found).cast()) };
    found
}
