//! The CPU device: runs kernels that were compiled for the target `cpu`, with a GPU's semantics.

#![allow(unsafe_code)]

mod abi;
mod block;
mod faults;
mod grid;
mod library;
mod print;
mod stacks;
mod workers;

use std::alloc::{self, Layout};
use std::sync::Arc;
use std::time::Duration;

use gpu_opt_objects::{Image, Kernel, cpu};

use self::grid::Grid;
use self::library::{Function, Library};
use self::workers::Workers;
use crate::driver::{Driver, Handle, Launch, Pattern, Properties, downcast};
use crate::queue::{Marker, OpenQueue, Queues, time_between};
use crate::{Error, Result, launch};

/// As on a GPU, sizes are rounded up to this too.
const ALIGNMENT: usize = 256;

pub(crate) struct Cpu {
    properties: Properties,
    cores: usize,
    queues: Queues,
    workers: Arc<Workers>,
}

struct Memory(usize, Layout);

impl Drop for Memory {
    fn drop(&mut self) {
        // SAFETY: it was allocated with this layout, and this is its only owner.
        unsafe { alloc::dealloc(pointer(self.0 as u64), self.1) }
    }
}

fn pointer<T>(address: u64) -> *mut T {
    std::ptr::with_exposed_provenance_mut(address as usize)
}

impl Cpu {
    pub fn new() -> Self {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let properties = Properties {
            name: format!("{cores} CPU threads"),
            target: cpu::DEVICE.into(),
            max_block: [1024; 3],
            max_grid: [u32::MAX; 3],
            max_threads: u64::MAX,
            max_shared_memory: None,
            max_cluster_size: 0,
        };
        Self { properties, cores, queues: Queues::default(), workers: Arc::default() }
    }
}

impl Driver for Cpu {
    fn properties(&self) -> &Properties {
        &self.properties
    }

    fn synchronize(&self) -> Result<()> {
        self.queues.wait()
    }

    fn allocate(&self, size: usize, _: bool) -> Result<(u64, Handle)> {
        let exhausted = || Error::Call("allocation", format!("there is no room for {size} bytes"));
        let layout = Layout::from_size_align(size, ALIGNMENT).map_err(|_| exhausted())?.pad_to_align();
        // SAFETY: the size is not zero. The memory is zeroed because safe code may read it.
        let address = unsafe { alloc::alloc_zeroed(layout) }.expose_provenance();
        if address == 0 { Err(exhausted()) } else { Ok((address as u64, Arc::new(Memory(address, layout)))) }
    }

    unsafe fn register(&self, address: u64, _: usize) -> Result<(u64, Handle)> {
        Ok((address, Arc::new(())))
    }

    // These two wait and then work on the calling thread, as drivers do with memory that is not pinned.
    unsafe fn copy(&self, stream: &Handle, to: u64, from: u64, size: usize) -> Result<()> {
        // SAFETY: the caller's promise.
        self.wait_for_stream(stream).map(|()| unsafe { std::ptr::copy(pointer::<u8>(from), pointer(to), size) })
    }

    unsafe fn fill(&self, stream: &Handle, to: u64, pattern: Pattern, count: usize) -> Result<()> {
        // SAFETY: the caller's promise.
        self.wait_for_stream(stream).map(|()| unsafe { pattern.fill_host_memory(to, count) })
    }

    fn stream(&self) -> Result<Handle> {
        Ok(Arc::new(self.queues.add()))
    }

    fn wait_for_stream(&self, stream: &Handle) -> Result<()> {
        downcast::<OpenQueue>(stream)?.wait()
    }

    fn wait_for_stream_at_most(&self, stream: &Handle, limit: Duration) -> Result<bool> {
        downcast::<OpenQueue>(stream)?.wait_at_most(limit)
    }

    fn record(&self, stream: &Handle) -> Result<Handle> {
        Ok(downcast::<OpenQueue>(stream)?.mark()?)
    }

    fn wait_for_event(&self, event: &Handle) -> Result<()> {
        downcast::<Marker>(event)?.wait().clone().map(drop)
    }

    fn make_stream_wait(&self, stream: &Handle, event: &Handle) -> Result<()> {
        downcast::<OpenQueue>(stream)?.follow(downcast(event)?)
    }

    fn elapsed(&self, start: &Handle, end: &Handle) -> Result<Duration> {
        time_between(&*downcast(start)?, &*downcast(end)?)
    }

    fn load(&self, image: &Image<'_>) -> Result<Handle> {
        Ok(Arc::new(Library::load(image)?))
    }

    fn function(&self, module: &Handle, kernel: &Kernel) -> Result<Handle> {
        Ok(Arc::new(Function::find(downcast(module)?, kernel)?))
    }

    unsafe fn launch(&self, stream: &Handle, function: &Handle, launch: Launch<'_>) -> Result<()> {
        let function = downcast::<Function>(function)?;
        let cores = self.cores;
        launch::check_shared_memory(launch.kernel, launch.dispatch, function.library.shared_memory_limit)?;
        let grid = Grid::new(function, launch.dispatch, launch.segment, self.workers.clone());
        // SAFETY: the caller's promise.
        downcast::<OpenQueue>(stream)?.push(move |so_far| so_far.and_then(|()| unsafe { grid.run(cores) }))
    }

    fn interrupt(&self) -> bool {
        self.workers.interrupt();
        true
    }
}
