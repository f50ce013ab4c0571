//! What differs between the vendors' drivers, and how one's library is found.

use std::ffi::{CStr, c_int};
use std::path::{Path, PathBuf};

use gpu_opt_objects::{CodeObject, Image, Kernel};
use libloading::Library;

use super::api::{Api, Raw, Status};
use crate::driver::{Launch, Properties};
use crate::{Backend, Error, Result, TensorMap};

/// One device of one vendor's driver.
pub(super) trait Vendor: Send + Sync + Sized + 'static {
    const BACKEND: Backend;
    /// Which of the names in [`Api`] are its own.
    const COLUMN: usize;
    /// The environment variable that names its library.
    const VARIABLE: &str;
    /// The product whose releases its driver is numbered by.
    const PRODUCT: &str;
    /// What to do about an object that is too new, besides updating the driver.
    const REMEDY: &str;

    /// The major and minor numbers in the version that its driver gives.
    fn release(version: u32) -> (u32, u32);
    /// Refuses an object that the driver would load, and then run wrongly.
    fn check(_object: &CodeObject) -> Result<()> {
        Ok(())
    }
    /// Where its library may be, in order.
    fn libraries() -> Vec<PathBuf>;
    /// # Safety
    /// The library must be this vendor's, and stay loaded.
    unsafe fn load(library: &Library) -> Result<Self, libloading::Error>;
    /// The name of an error.
    fn describe(&self, status: Status) -> String;
    /// Takes up `device`, which is called `name`.
    fn attach(&mut self, device: c_int, name: String) -> Result<Properties>;
    /// What stands for the device in [`Vendor::set_current`].
    fn own_place(&self) -> Raw;
    /// What stands for the calling thread's current device.
    fn current(&self) -> Result<Raw>;
    fn set_current(&self, place: Raw) -> Result<()>;
    /// Sets up what a module that has just been loaded from `image` needs.
    ///
    /// # Safety
    /// The module must be live.
    unsafe fn prepare_module(&self, _api: &Api, _module: Raw, _image: &Image<'_>) -> Result<()> {
        Ok(())
    }
    /// The same for a kernel.
    ///
    /// # Safety
    /// The function must be live.
    unsafe fn prepare_kernel(&self, function: Raw, kernel: &Kernel) -> Result<()>;
    /// After a wait: a kernel's failure that the driver itself does not report.
    fn take_failure(&self) -> Result<()> {
        Ok(())
    }
    /// As [`Driver::encode_tensor_map`].
    fn encode_tensor_map(&self, _map: &TensorMap) -> Result<[u8; 128]> {
        Err(Error::Invalid(format!("{} has no tensor maps", Self::BACKEND)))
    }
    /// # Safety
    /// As for [`Driver::copy`].
    unsafe fn copy(&self, stream: Raw, to: Raw, from: Raw, size: usize) -> Result<()>;
    /// # Safety
    /// As for [`Driver::launch`].
    unsafe fn launch(&self, api: &Api, stream: Raw, function: Raw, launch: Launch<'_>) -> Result<()>;
}

/// A driver cannot be unloaded safely, since it starts threads of its own.
pub(super) fn load_library<V: Vendor>(explicit: Option<&Path>) -> Result<&'static Library> {
    let named = explicit
        .map(Path::to_owned)
        .or_else(|| Some(std::env::var_os(V::VARIABLE).filter(|it| !it.is_empty())?.into()));
    let paths = named.map_or_else(V::libraries, |path| vec![path]);
    let mut reasons = Vec::new();
    // SAFETY: a driver is trusted to run its initializers.
    let library =
        paths.iter().find_map(|path| unsafe { Library::new(path) }.map_err(|it| reasons.push(it.to_string())).ok());
    let is_missing =
        |(reason, path): &(&String, &PathBuf)| reason.starts_with(&format!("{}: cannot open", path.display()));
    let why = || match reasons.iter().zip(&paths).find(|it| !is_missing(it)) {
        Some((reason, _)) => reason.clone(),
        None => format!("{} was not found", paths[0].display()),
    };
    Ok(Box::leak(Box::new(library.ok_or_else(|| Error::NoDriver(V::BACKEND, why()))?)))
}

/// # Safety
/// `name` must be null or a C string.
pub(super) unsafe fn error_name(name: *const std::ffi::c_char, status: Status) -> String {
    // SAFETY: the caller's promise.
    let name = (!name.is_null()).then(|| unsafe { CStr::from_ptr(name) }.to_string_lossy());
    format!("{} ({status})", name.as_deref().unwrap_or("an unknown error"))
}
