//! The back end for both vendors' drivers. It knows what differs between them only through [`Vendor`].

#![allow(unsafe_code)]

mod api;
mod cuda;
#[cfg(test)]
mod header_tests;
mod hip;
mod resources;
mod vendor;

use std::ffi::{CStr, CString, c_int};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use gpu_opt_objects::{Image, Kernel, best_for, best_where};

use self::api::{Api, Pools, Raw, call};
use self::resources::{Context, Current, Kind, Release, Resource, held_size, release_held};
use self::vendor::{Vendor, load_library};
use crate::driver::{Driver, Handle, Launch, Pattern, Properties, downcast};
use crate::{Error, Result, TensorMap};

/// The bytes of held releases past which even an allocation on a stream waits for them.
const MOST_HELD: usize = 256 << 20;
/// A timed wait spins for this long, and then sleeps between looks.
const SPINNING: Duration = Duration::from_millis(2);

struct Gpu<V>(Arc<Context<V>>);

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
    // SAFETY: as for the other functions.
    let pools = unsafe { Pools::load(library, V::COLUMN) }.ok();
    let release = V::release(version.unsigned_abs());
    Ok(Arc::new(Gpu(Arc::new(Context { api, pools, vendor, properties, release, holds_releases: false.into() }))))
}

impl<V: Vendor> Gpu<V> {
    fn enter(&self) -> Result<(Current<'_, V>, &Api)> {
        Ok((self.0.enter()?, &self.0.api))
    }

    fn own(&self, raw: Raw, kind: Kind, release: Release) -> Handle {
        Arc::new(Resource { raw, kind, release: Some(release), context: self.0.clone(), owner: None })
    }

    /// Something that is not ours to release.
    fn borrow(&self, raw: Raw, owner: Option<Handle>) -> Handle {
        Arc::new(Resource { raw, kind: Kind::Light, release: None, context: self.0.clone(), owner })
    }

    /// Makes way for a wait for `stream`.
    fn before_wait(&self, stream: &Handle) -> Result<()> {
        if self.is_capturing(stream)? {
            return Err(Error::Invalid("a wait for the device cannot be captured in a graph".into()));
        }
        Ok(())
    }

    fn after_wait(&self) -> Result<()> {
        release_held();
        self.0.vendor.take_failure()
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
        unsafe { call!(vendor, api.synchronize) }?;
        self.after_wait()
    }

    fn allocate(&self, size: usize, is_shared: bool) -> Result<(u64, Handle)> {
        release_held();
        let (vendor, api) = self.enter()?;
        let mut address = 0;
        // SAFETY: as above.
        unsafe {
            match is_shared {
                true => call!(vendor, api.allocate_shared, &raw mut address, size, api::ATTACH_GLOBAL)?,
                false => call!(vendor, api.allocate, &raw mut address, size)?,
            }
        }
        Ok((address as u64, self.own(address, Kind::Memory(size), api.free)))
    }

    fn allocate_on(&self, stream: &Handle, size: usize) -> Result<(u64, Handle)> {
        let Some(pools) = &self.0.pools else { return self.allocate(size, false) };
        if held_size() > MOST_HELD && !self.is_capturing(stream)? {
            release_held();
        }
        let (vendor, api) = self.enter()?;
        let mut address = 0;
        // SAFETY: as above.
        match unsafe { (pools.allocate.call)(&raw mut address, size, Self::raw(stream)?) } {
            0 => Ok((address as u64, self.own(address, Kind::PooledMemory(size), api.free))),
            api::NOT_SUPPORTED => self.allocate(size, false),
            _ if held_size() > 0 && !self.is_capturing(stream)? => self.allocate(size, false),
            status => Err(Error::Call(pools.allocate.name, vendor.describe(status))),
        }
    }

    fn free_on(&self, stream: &Handle, memory: Handle) -> Result<()> {
        // Anything else waits by itself when it is released, or is a framework's and so is ordered on the stream.
        let Some(mut own) = memory.downcast::<Resource<V>>().ok().and_then(Arc::into_inner) else { return Ok(()) };
        let (Kind::PooledMemory(_), Some(pools)) = (own.kind, &self.0.pools) else { return Ok(()) };
        let vendor = self.0.enter()?;
        // SAFETY: as above.
        unsafe { call!(vendor, pools.free, own.raw, Self::raw(stream)?) }?;
        own.release = None;
        Ok(())
    }

    fn hold_releases(&self) {
        self.0.holds_releases.store(true, Ordering::Relaxed);
    }

    unsafe fn register(&self, address: u64, size: usize) -> Result<(u64, Handle)> {
        let (vendor, api) = self.enter()?;
        let mut on_device = 0;
        // SAFETY: as above, and the memory is the caller's promise.
        unsafe {
            call!(vendor, api.register, address as Raw, size, api::REGISTER_PORTABLE_AND_MAPPED)?;
            let handle = self.own(address as Raw, Kind::Registration, api.unregister);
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
        Ok(self.own(stream, Kind::Light, api.stream_destroy))
    }

    unsafe fn stream_from_raw(&self, raw: usize) -> Result<Handle> {
        Ok(self.borrow(raw, None))
    }

    fn raw_stream(&self, stream: &Handle) -> Option<usize> {
        Self::raw(stream).ok()
    }

    fn wait_for_stream(&self, stream: &Handle) -> Result<()> {
        let (vendor, api) = self.enter()?;
        self.before_wait(stream)?;
        // SAFETY: as above.
        unsafe { call!(vendor, api.stream_synchronize, Self::raw(stream)?) }?;
        self.after_wait()
    }

    fn wait_for_stream_at_most(&self, stream: &Handle, limit: Duration) -> Result<bool> {
        let (_vendor, api) = self.enter()?;
        self.before_wait(stream)?;
        let raw = Self::raw(stream)?;
        let start = Instant::now();
        // SAFETY: as above.
        while unsafe { (api.stream_query.call)(raw) } == api::NOT_READY {
            match start.elapsed() {
                waited if waited >= limit => return Ok(false),
                waited if waited < SPINNING => std::thread::yield_now(),
                waited => std::thread::sleep(waited / 64),
            }
        }
        // This reports any failure, and writes out what kernels have printed.
        self.wait_for_stream(stream).map(|()| true)
    }

    fn is_capturing(&self, stream: &Handle) -> Result<bool> {
        let stream = downcast::<Resource<V>>(stream)?;
        // Only another library captures, on a stream of its own.
        if stream.release.is_some() {
            return Ok(false);
        }
        let (vendor, api) = self.enter()?;
        let mut status = 0;
        // SAFETY: as above.
        unsafe { call!(vendor, api.stream_is_capturing, stream.raw, &raw mut status) }.map(|()| status != 0)
    }

    fn record(&self, stream: &Handle) -> Result<Handle> {
        let (vendor, api) = self.enter()?;
        let mut event = 0;
        // SAFETY: as above.
        unsafe {
            call!(vendor, api.event_create, &raw mut event, 0)?;
            let handle = self.own(event, Kind::Light, api.event_destroy);
            call!(vendor, api.event_record, event, Self::raw(stream)?).map(|()| handle)
        }
    }

    fn wait_for_event(&self, event: &Handle) -> Result<()> {
        let (vendor, api) = self.enter()?;
        // SAFETY: as above.
        unsafe { call!(vendor, api.event_synchronize, Self::raw(event)?) }?;
        vendor.take_failure()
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
        let owner: Option<Handle> = Some(Arc::new(words));
        let handle = Arc::new(Resource { raw: module, kind: Kind::Module, release, context: self.0.clone(), owner });
        // SAFETY: the handle keeps the module.
        unsafe { vendor.prepare_module(api, module, image) }?;
        Ok(handle)
    }

    fn function(&self, module: &Handle, kernel: &Kernel) -> Result<Handle> {
        let (vendor, api) = self.enter()?;
        let mut raw = 0;
        let name = CString::new(&*kernel.name).map_err(|_| Error::Invalid("a kernel's name has a zero byte".into()))?;
        // SAFETY: as above.
        unsafe { call!(vendor, api.function, &raw mut raw, Self::raw(module)?, name.as_ptr())? };
        // SAFETY: the function lasts as long as its module.
        unsafe { vendor.prepare_kernel(raw, kernel) }?;
        Ok(self.borrow(raw, Some(module.clone())))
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
