//! A program's `gpu.binary`s, and their kernels.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::ffi::{CStr, c_char};
use std::sync::Mutex;

use gpu_opt_objects::Image;

use super::context::{Context, ORDINAL};
use crate::driver::lock;
use crate::{Backend, Kernel, Module, Result};

/// A `gpu.binary`, which is loaded on each device as that needs it.
pub struct Binary {
    images: Vec<Image<'static>>,
    /// By the devices' numbers.
    loaded: Mutex<HashMap<u32, Loaded>>,
}

struct Loaded {
    module: Module,
    /// Boxed, since the program holds their addresses.
    kernels: HashMap<String, Box<Kernel>>,
}

impl Binary {
    fn with_loaded<T>(&self, context: &Context, work: impl FnOnce(&mut Loaded) -> Result<T>) -> Result<T> {
        match lock(&self.loaded).entry(ORDINAL.get()) {
            Entry::Occupied(known) => work(known.into_mut()),
            Entry::Vacant(slot) => {
                let module = Module::load(&context.device_for(&self.images)?, &self.images)?;
                work(slot.insert(Loaded { module, kernels: HashMap::new() }))
            }
        }
    }
}

impl Context {
    /// Has the code get `module`, which is on the first device, when it loads the bytes `token`.
    pub fn provide(&self, token: Vec<u8>, module: Module) {
        lock(&self.provided).insert(token, module);
    }

    pub unsafe fn load_binary(&self, image: *const u8, size: usize) -> Result<*mut Binary> {
        lock(&self.retired).clear();
        // SAFETY: see the module's comment.
        let bytes = unsafe { std::slice::from_raw_parts(image, size) };
        let provided = lock(&self.provided).get(bytes).cloned();
        let images = gpu_opt_objects::unpack(provided.as_ref().map_or(bytes, Module::bytes))?;
        let images = images.into_iter().map(Image::into_owned).collect();
        let loaded = HashMap::from_iter(provided.map(|module| (0, Loaded { module, kernels: HashMap::new() })));
        let binary = Binary { images, loaded: loaded.into() };
        binary.with_loaded(self, |_| Ok(()))?;
        Ok(Box::into_raw(Box::new(binary)))
    }

    pub unsafe fn load_assembly(&self, text: *const c_char, _level: i32) -> Result<*mut Binary> {
        // SAFETY: see the module's comment.
        unsafe { self.load_binary(text.cast(), CStr::from_ptr(text).count_bytes()) }
    }

    /// This is mostly called as the process ends, perhaps after a vendor's driver has been torn down. So a GPU keeps the
    /// binary until the next is loaded. On another device, it is the last chance to report a launch's fault.
    pub unsafe fn unload_binary(&self, binary: *mut Binary) -> Result<()> {
        if binary.is_null() {
            return Ok(());
        }
        // SAFETY: see the module's comment.
        let binary = unsafe { Box::from_raw(binary) };
        if self.first.get().is_some_and(|first| matches!(first.backend(), Backend::Cpu | Backend::Simulator)) {
            return self.device()?.synchronize();
        }
        lock(&self.retired).push(*binary);
        Ok(())
    }

    /// The kernel lasts as long as the binary.
    pub unsafe fn find_kernel(&self, binary: *const Binary, name: *const c_char) -> Result<*const Kernel> {
        // SAFETY: see the module's comment.
        let (binary, name) = unsafe { (&*binary, CStr::from_ptr(name).to_string_lossy()) };
        binary.with_loaded(self, |Loaded { module, kernels }| {
            if !kernels.contains_key(&*name) {
                kernels.insert(name.to_string(), module.kernel(&name)?.into());
            }
            Ok(&raw const *kernels[&*name])
        })
    }
}
