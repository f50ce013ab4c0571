//! The one interface that the back ends have. Requests reach it already checked.

#![allow(unsafe_code)]

use std::any::Any;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use gpu_opt_objects::kernarg::{Dispatch, Layout};
use gpu_opt_objects::nvidia::TensorMap;
use gpu_opt_objects::{Image, Kernel};
use gpu_opt_sim::Machine;

use crate::{Error, Result};

/// Something of a driver's own, which is released when the last clone is dropped.
pub(crate) type Handle = Arc<dyn Any + Send + Sync>;

pub(crate) fn downcast<T: Any + Send + Sync>(handle: &Handle) -> Result<Arc<T>> {
    handle.clone().downcast().map_err(|_| Error::Invalid("this belongs to another device".into()))
}

/// No lock here guards state that a panic could leave half changed.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// What a device is, and the largest launch that it takes.
pub(crate) struct Properties {
    pub name: String,
    pub target: String,
    pub max_block: [u32; 3],
    pub max_grid: [u32; 3],
    /// In each dimension of the grid.
    pub max_threads: u64,
    /// For each block. `None` leaves it to the driver.
    pub max_shared_memory: Option<u64>,
    /// In blocks. It is 0 without clusters, and then there are no tensor maps either.
    pub max_cluster_size: u32,
}

/// The value that [`Driver::fill`] repeats.
#[derive(Clone, Copy)]
pub(crate) enum Pattern {
    Byte(u8),
    Half(u16),
    Word(u32),
}

impl Pattern {
    /// # Safety
    /// The host's memory at `address` must be valid for `count` of these, and aligned for them.
    pub unsafe fn fill_host_memory(self, address: u64, count: usize) {
        let start = std::ptr::with_exposed_provenance_mut::<u8>(address as usize);
        // SAFETY: the caller's promise.
        unsafe {
            match self {
                Self::Byte(value) => start.write_bytes(value, count),
                Self::Half(value) => (0..count).for_each(|n| start.cast::<u16>().add(n).write(value)),
                Self::Word(value) => (0..count).for_each(|n| start.cast::<u32>().add(n).write(value)),
            }
        }
    }
}

/// A launch that has been checked, with its arguments packed by the kernel's layout.
pub(crate) struct Launch<'a> {
    pub kernel: &'a Kernel,
    pub layout: &'a Layout,
    pub dispatch: &'a Dispatch,
    pub segment: Vec<u8>,
}

pub(crate) trait Driver: Send + Sync {
    fn properties(&self) -> &Properties;
    /// Waits for every stream.
    fn synchronize(&self) -> Result<()>;

    /// At least one byte, and its address. The host can use memory that `is_shared`.
    fn allocate(&self, size: usize, is_shared: bool) -> Result<(u64, Handle)>;
    /// The same for work on `stream` from now on, with no wait. A graph can capture it.
    fn allocate_on(&self, _stream: &Handle, size: usize) -> Result<(u64, Handle)> {
        self.allocate(size, false)
    }
    /// Frees `memory` after the work that `stream` holds.
    fn free_on(&self, stream: &Handle, memory: Handle) -> Result<()> {
        self.wait_for_stream(stream).map(|()| drop(memory))
    }
    /// As [`Device::hold_releases`](crate::Device::hold_releases).
    fn hold_releases(&self) {}
    /// Lets kernels use the host's memory while the handle lives, and returns its address on the device.
    ///
    /// # Safety
    /// The memory must outlive the handle.
    unsafe fn register(&self, address: u64, size: usize) -> Result<(u64, Handle)>;
    /// # Safety
    /// Both ranges must be valid until the stream has been waited for.
    unsafe fn copy(&self, stream: &Handle, to: u64, from: u64, size: usize) -> Result<()>;
    /// # Safety
    /// The range must be valid, and aligned for the pattern, until the stream has been waited for.
    unsafe fn fill(&self, stream: &Handle, to: u64, pattern: Pattern, count: usize) -> Result<()>;

    fn stream(&self) -> Result<Handle>;
    /// A stream that the vendor's driver has made for someone else.
    ///
    /// # Safety
    /// It must be one of this device's, and outlive the handle.
    unsafe fn stream_from_raw(&self, _raw: usize) -> Result<Handle> {
        Err(Error::Invalid("only a GPU can take another library's stream".into()))
    }
    fn raw_stream(&self, _stream: &Handle) -> Option<usize> {
        None
    }
    fn wait_for_stream(&self, stream: &Handle) -> Result<()>;
    /// The same for no longer than `limit`. False if the stream is still at work.
    fn wait_for_stream_at_most(&self, stream: &Handle, limit: Duration) -> Result<bool>;
    /// Whether the stream's work is being recorded in a graph, and not done.
    fn is_capturing(&self, _stream: &Handle) -> Result<bool> {
        Ok(false)
    }
    /// An event that happens when the stream has done what it holds now.
    fn record(&self, stream: &Handle) -> Result<Handle>;
    fn wait_for_event(&self, event: &Handle) -> Result<()>;
    fn make_stream_wait(&self, stream: &Handle, event: &Handle) -> Result<()>;
    /// Both events must have happened.
    fn elapsed(&self, start: &Handle, end: &Handle) -> Result<Duration>;

    fn needs_assembly(&self) -> bool {
        false
    }
    /// The object that suits it best.
    fn choose<'a, 'data>(&self, images: &'a [Image<'data>]) -> Result<&'a Image<'data>> {
        Ok(gpu_opt_objects::best_for(&self.properties().target, images)?)
    }
    fn load(&self, image: &Image<'_>) -> Result<Handle>;
    /// The handle keeps its module loaded.
    fn function(&self, module: &Handle, kernel: &Kernel) -> Result<Handle>;
    /// The hidden arguments that the packer must be given. A vendor's own runtime fills those in itself.
    fn hidden_arguments(&self, _function: &Handle) -> Vec<(&'static str, u64)> {
        Vec::new()
    }
    /// # Safety
    /// The kernel must touch only memory that is valid while it runs.
    unsafe fn launch(&self, stream: &Handle, function: &Handle, launch: Launch<'_>) -> Result<()>;

    /// The map has been checked, and the device has clusters.
    fn encode_tensor_map(&self, _map: &TensorMap) -> Result<[u8; 128]> {
        Err(Error::Invalid("this driver has no tensor maps".into()))
    }

    /// Stops every launch that has been made, if it can.
    fn interrupt(&self) -> bool {
        self.machine().map(Machine::interrupt).is_some()
    }

    /// What is behind it, if it is a simulator.
    fn machine(&self) -> Option<&Machine> {
        None
    }
}
