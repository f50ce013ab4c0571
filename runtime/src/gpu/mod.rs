//! The back end for both vendors' drivers. It knows what differs between them only through [`Vendor`].

#![allow(unsafe_code)]

mod api;
mod cuda;
#[cfg(test)]
mod header_tests;
mod hip;

use std::ffi::{CStr, CString, c_int};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use gpu_opt_objects::{CodeObject, Image, Kernel, best_for, best_where};
use libloading::Library;

use self::api::{Api, Function, Raw, Status, call};
use crate::driver::{Driver, Handle, Launch, Pattern, Properties, downcast};
use crate::{Backend, Error, Result, TensorMap};

/// One device of one vendor's driver.
trait Vendor: Send + Sync + Sized + 'static {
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
    /// Makes the device the calling thread's current one.
    fn activate(&self) -> Result<()>;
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

struct Context<V> {
    api: Api,
    vendor: V,
    properties: Properties,
    release: (u32, u32),
}

struct Gpu<V>(Arc<Context<V>>);

/// Something that the driver made, and how to release it.
struct Resource<V: Vendor> {
    raw: Raw,
    release: Option<Function<unsafe extern "C" fn(Raw) -> Status>>,
    /// Whether queued work may use it, and so must finish first.
    waits: bool,
    context: Arc<Context<V>>,
    /// What must outlive it.
    _owner: Option<Handle>,
}

impl<V: Vendor> Drop for Resource<V> {
    fn drop(&mut self) {
        // A failure here has no one to go to, and is normal when the process ends after its driver has.
        if let Some(release) = self.release.filter(|_| self.context.vendor.activate().is_ok()) {
            // SAFETY: the resource is the driver's, and this is its only owner.
            unsafe {
                self.waits.then(|| (self.context.api.synchronize.call)());
                (release.call)(self.raw);
            }
        }
    }
}

/// A driver cannot be unloaded safely, since it starts threads of its own.
fn load_library<V: Vendor>(explicit: Option<&Path>) -> Result<&'static Library> {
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

pub(crate) fn cuda(ordinal: u32, library: Option<&Path>) -> Result<Arc<dyn Driver>> {
    open::<cuda::Cuda>(ordinal, library)
}

pub(crate) fn hip(ordinal: u32, library: Option<&Path>) -> Result<Arc<dyn Driver>> {
    open::<hip::Hip>(ordinal, library)
}

fn open<V: Vendor>(ordinal: u32, library: Option<&Path>) -> Result<Arc<dyn Driver>> {
    let library = load_library::<V>(library)?;
    let unusable = |it: libloading::Error| Error::NoDriver(V::BACKEND, it.to_string());
    // SAFETY: the signatures are held against the vendors' headers, and the library is never unloaded.
    let (api, mut vendor) =
        unsafe { (Api::load(library, V::COLUMN).map_err(unusable)?, V::load(library).map_err(unusable)?) };
    let mut version = 0;
    let mut count = 0;
    let mut device = 0;
    let mut name = [0_u8; 256];
    // SAFETY: each pointer is to a local of the size that the call writes.
    unsafe {
        let counted = call!(vendor, api.init, 0).and_then(|()| call!(vendor, api.device_count, &raw mut count));
        counted.map_err(|error| Error::NoDevice(V::BACKEND, error.to_string()))?;
        if i64::from(ordinal) >= count.into() {
            return Err(Error::NoDevice(
                V::BACKEND,
                format!("the driver has {count}, so none has the number {ordinal}"),
            ));
        }
        call!(vendor, api.version, &raw mut version)?;
        call!(vendor, api.device, &raw mut device, ordinal as c_int)?;
        call!(vendor, api.device_name, name.as_mut_ptr().cast(), 255, device)?;
    }
    let name = CStr::from_bytes_until_nul(&name).unwrap_or_default().to_string_lossy().into_owned();
    let properties = vendor.attach(device, name)?;
    Ok(Arc::new(Gpu(Arc::new(Context { api, vendor, properties, release: V::release(version.unsigned_abs()) }))))
}

impl<V: Vendor> Gpu<V> {
    fn enter(&self) -> Result<(&V, &Api)> {
        self.0.vendor.activate().map(|()| (&self.0.vendor, &self.0.api))
    }

    fn own(&self, raw: Raw, release: Function<unsafe extern "C" fn(Raw) -> Status>, waits: bool) -> Handle {
        Arc::new(Resource { raw, release: Some(release), waits, context: self.0.clone(), _owner: None })
    }

    fn raw(handle: &Handle) -> Result<Raw> {
        Ok(downcast::<Resource<V>>(handle)?.raw)
    }
}

// In each call below, a handle is a live resource of this driver, and a pointer is to a local of the type that the
// call writes.
impl<V: Vendor> Driver for Gpu<V> {
    fn properties(&self) -> &Properties {
        &self.0.properties
    }

    fn synchronize(&self) -> Result<()> {
        let (vendor, api) = self.enter()?;
        // SAFETY: it takes no arguments.
        unsafe { call!(vendor, api.synchronize) }
    }

    fn allocate(&self, size: usize, is_shared: bool) -> Result<(u64, Handle)> {
        let (vendor, api) = self.enter()?;
        let mut address = 0;
        // SAFETY: as above.
        unsafe {
            match is_shared {
                true => call!(vendor, api.allocate_shared, &raw mut address, size, api::ATTACH_GLOBAL)?,
                false => call!(vendor, api.allocate, &raw mut address, size)?,
            }
        }
        Ok((address as u64, self.own(address, api.free, false)))
    }

    unsafe fn register(&self, address: u64, size: usize) -> Result<(u64, Handle)> {
        let (vendor, api) = self.enter()?;
        let mut on_device = 0;
        // SAFETY: as above, and the memory is the caller's promise.
        unsafe {
            call!(vendor, api.register, address as Raw, size, api::REGISTER_PORTABLE_AND_MAPPED)?;
            let handle = self.own(address as Raw, api.unregister, true);
            call!(vendor, api.device_address, &raw mut on_device, address as Raw, 0)?;
            Ok((on_device as u64, handle))
        }
    }

    unsafe fn copy(&self, stream: &Handle, to: u64, from: u64, size: usize) -> Result<()> {
        if size == 0 {
            return Ok(());
        }
        // SAFETY: the caller's promise.
        unsafe { self.enter()?.0.copy(Self::raw(stream)?, to as Raw, from as Raw, size) }
    }

    unsafe fn fill(&self, stream: &Handle, to: u64, pattern: Pattern, count: usize) -> Result<()> {
        let (vendor, api) = self.enter()?;
        let stream = Self::raw(stream)?;
        let to = to as Raw;
        // SAFETY: the caller's promise.
        unsafe {
            match pattern {
                _ if count == 0 => Ok(()),
                Pattern::Byte(value) => call!(vendor, api.fill_8, to, value, count, stream),
                Pattern::Half(value) => call!(vendor, api.fill_16, to, value, count, stream),
                Pattern::Word(value) => call!(vendor, api.fill_32, to, value, count, stream),
            }
        }
    }

    fn stream(&self) -> Result<Handle> {
        let (vendor, api) = self.enter()?;
        let mut stream = 0;
        // SAFETY: as above.
        unsafe { call!(vendor, api.stream_create, &raw mut stream, api::STREAM_NON_BLOCKING)? };
        Ok(self.own(stream, api.stream_destroy, false))
    }

    unsafe fn stream_from_raw(&self, raw: usize) -> Result<Handle> {
        Ok(Arc::new(Resource { raw, release: None, waits: false, context: self.0.clone(), _owner: None }))
    }

    fn raw_stream(&self, stream: &Handle) -> Option<usize> {
        Self::raw(stream).ok()
    }

    fn wait_for_stream(&self, stream: &Handle) -> Result<()> {
        let (vendor, api) = self.enter()?;
        // SAFETY: as above.
        unsafe { call!(vendor, api.stream_synchronize, Self::raw(stream)?) }
    }

    fn record(&self, stream: &Handle) -> Result<Handle> {
        let (vendor, api) = self.enter()?;
        let mut event = 0;
        // SAFETY: as above.
        unsafe {
            call!(vendor, api.event_create, &raw mut event, 0)?;
            let handle = self.own(event, api.event_destroy, false);
            call!(vendor, api.event_record, event, Self::raw(stream)?).map(|()| handle)
        }
    }

    fn wait_for_event(&self, event: &Handle) -> Result<()> {
        let (vendor, api) = self.enter()?;
        // SAFETY: as above.
        unsafe { call!(vendor, api.event_synchronize, Self::raw(event)?) }
    }

    fn make_stream_wait(&self, stream: &Handle, event: &Handle) -> Result<()> {
        let (vendor, api) = self.enter()?;
        // SAFETY: as above.
        unsafe { call!(vendor, api.stream_wait, Self::raw(stream)?, Self::raw(event)?, 0) }
    }

    fn elapsed(&self, start: &Handle, end: &Handle) -> Result<Duration> {
        let (vendor, api) = self.enter()?;
        let mut milliseconds = 0.0;
        // SAFETY: as above.
        unsafe { call!(vendor, api.event_elapsed, &raw mut milliseconds, Self::raw(start)?, Self::raw(end)?)? };
        Ok(Duration::try_from_secs_f64(f64::from(milliseconds) / 1e3).unwrap_or_default())
    }

    fn choose<'a, 'data>(&self, images: &'a [Image<'data>]) -> Result<&'a Image<'data>> {
        let target = &self.0.properties.target;
        let own = self.0.release;
        best_for(target, images)?;
        let suitable = images.iter().filter(|image| best_for(target, std::slice::from_ref(image)).is_ok());
        if let Some(needed) = suitable.map(Image::oldest_driver).min().flatten().filter(|&needed| needed > own) {
            let name = |(major, minor)| format!("{} {major}.{minor}", V::PRODUCT);
            let why = format!("the object needs a driver for {}, and this one is for {}", name(needed), name(own));
            return Err(Error::OldDriver(format!("{why}; update it, or {}", V::REMEDY)));
        }
        Ok(best_where(target, images, |image| image.oldest_driver() <= Some(own))?)
    }

    fn load(&self, image: &Image<'_>) -> Result<Handle> {
        V::check(&image.contents)?;
        let (vendor, api) = self.enter()?;
        let mut module = 0;
        // PTX must end in a zero, a driver may read an ELF file by words, and HIP goes on reading it after this call.
        let mut words = vec![0_u64; image.bytes.len() / 8 + 1];
        bytemuck::cast_slice_mut(&mut words)[..image.bytes.len()].copy_from_slice(&image.bytes);
        // SAFETY: as above, and the image has been parsed, so the driver finds its end.
        unsafe { call!(vendor, api.module_load, &raw mut module, words.as_ptr().cast())? };
        let release = Some(api.module_unload);
        let context = self.0.clone();
        Ok(Arc::new(Resource { raw: module, release, waits: true, context, _owner: Some(Arc::new(words)) }))
    }

    fn function(&self, module: &Handle, kernel: &Kernel) -> Result<Handle> {
        let (vendor, api) = self.enter()?;
        let mut raw = 0;
        let name = CString::new(&*kernel.name).map_err(|_| Error::Invalid("a kernel's name has a zero byte".into()))?;
        // SAFETY: as above.
        unsafe { call!(vendor, api.function, &raw mut raw, Self::raw(module)?, name.as_ptr())? };
        Ok(Arc::new(Resource {
            raw,
            release: None,
            waits: false,
            context: self.0.clone(),
            _owner: Some(module.clone()),
        }))
    }

    unsafe fn launch(&self, stream: &Handle, function: &Handle, launch: Launch<'_>) -> Result<()> {
        let (vendor, api) = self.enter()?;
        // SAFETY: the caller's promise. The driver copies the arguments before it returns.
        unsafe { vendor.launch(api, Self::raw(stream)?, Self::raw(function)?, launch) }
    }

    fn encode_tensor_map(&self, map: &TensorMap) -> Result<[u8; 128]> {
        self.enter()?.0.encode_tensor_map(map)
    }
}

/// # Safety
/// `name` must be null or a C string.
unsafe fn error_name(name: *const std::ffi::c_char, status: Status) -> String {
    // SAFETY: the caller's promise.
    let name = (!name.is_null()).then(|| unsafe { CStr::from_ptr(name) }.to_string_lossy());
    format!("{} ({status})", name.as_deref().unwrap_or("an unknown error"))
}
