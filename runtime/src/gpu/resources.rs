//! What a driver has made, and when it is released.
//!
//! Freeing memory and unloading a module both wait for the device, which spoils any graph that is being captured. No
//! driver can say whether one is. So a guest's are held until a call that no capture would allow either.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use super::api::{Api, Function, Pools, Raw, Status};
use super::vendor::Vendor;
use crate::Result;
use crate::driver::{Handle, Properties, lock};

/// One device of a driver.
pub(super) struct Context<V> {
    pub api: Api,
    pub pools: Option<Pools>,
    pub vendor: V,
    pub properties: Properties,
    pub release: (u32, u32),
    pub holds_releases: AtomicBool,
}

/// While it lives, a device is the calling thread's current one.
pub(super) struct Current<'a, V: Vendor> {
    vendor: &'a V,
    /// What was current before, if that was something else.
    earlier: Option<Raw>,
}

impl<V: Vendor> Context<V> {
    pub fn enter(&self) -> Result<Current<'_, V>> {
        let vendor = &self.vendor;
        let earlier = Some(vendor.current()?).filter(|&place| place != vendor.own_place());
        if earlier.is_some() {
            vendor.set_current(vendor.own_place())?;
        }
        Ok(Current { vendor, earlier })
    }
}

impl<V: Vendor> std::ops::Deref for Current<'_, V> {
    type Target = V;

    fn deref(&self) -> &V {
        self.vendor
    }
}

impl<V: Vendor> Drop for Current<'_, V> {
    fn drop(&mut self) {
        if let Some(earlier) = self.earlier {
            let _ = self.vendor.set_current(earlier);
        }
    }
}

pub(super) type Release = Function<unsafe extern "C" fn(Raw) -> Status>;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    /// A stream, an event or a function, whose release disturbs nothing.
    Light,
    /// With its size. Freeing it waits by itself.
    Memory(usize),
    /// With its size. It is from a stream's pool, and freeing it does not wait.
    PooledMemory(usize),
    Module,
    /// The host's memory, which its owner frees next.
    Registration,
}

/// Something that the driver made.
pub(super) struct Resource<V: Vendor> {
    pub raw: Raw,
    pub kind: Kind,
    /// `None` if it is not ours to release.
    pub release: Option<Release>,
    pub context: Arc<Context<V>>,
    /// What must outlive it.
    pub owner: Option<Handle>,
}

/// The releases that are held, of every device. Each keeps its device open.
static HELD: Mutex<Vec<Box<dyn FnOnce() + Send>>> = Mutex::new(Vec::new());
/// Their bytes, with a page more for each.
static HELD_SIZE: AtomicUsize = AtomicUsize::new(0);

pub(super) fn held_size() -> usize {
    HELD_SIZE.load(Ordering::Relaxed)
}

/// Does the releases that are held.
pub(super) fn release_held() {
    if HELD_SIZE.swap(0, Ordering::Relaxed) > 0 {
        let held = std::mem::take(&mut *lock(&HELD));
        for release in held {
            release();
        }
    }
}

impl<V: Vendor> Drop for Resource<V> {
    fn drop(&mut self) {
        let Some(function) = self.release else { return };
        let Self { raw, kind, .. } = *self;
        let context = self.context.clone();
        let owner = self.owner.take();
        let release = move || {
            // A failure here has no one to go to, and is normal when the process ends after its driver has.
            let Ok(_current) = context.enter() else { return };
            // SAFETY: the resource is the driver's, and its only owner is gone.
            unsafe {
                if matches!(kind, Kind::PooledMemory(_) | Kind::Module | Kind::Registration) {
                    (context.api.synchronize.call)();
                }
                (function.call)(raw);
            }
            drop(owner);
        };
        let size = match kind {
            Kind::Memory(size) | Kind::PooledMemory(size) => Some(size),
            Kind::Module => Some(0),
            Kind::Light | Kind::Registration => None,
        };
        match size.filter(|_| self.context.holds_releases.load(Ordering::Relaxed)) {
            Some(size) => {
                lock(&HELD).push(Box::new(release));
                HELD_SIZE.fetch_add(size + 4096, Ordering::Relaxed);
            }
            None => release(),
        }
    }
}
