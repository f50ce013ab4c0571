//! A simulated device, as the runtime uses it.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use gpu_opt_objects::kernarg::{Dispatch, Scrutiny, broken_promise};

use crate::engine::{Code, Device, Geometry, Unit};
use crate::memory::{Allocation, Miss, Origin, Storage, is_device_address, lock};
use crate::{Buffer, Checks, Console, Fault, KernelStats, Launch, Moment, Report, Result, Timeline, Waiting, ptx};

/// One simulated GPU. Clones share it.
#[derive(Clone)]
pub struct Machine(Arc<Device>);

/// A decoded object, with its global variables.
pub struct Module(Arc<dyn Unit>);

/// A kernel of a [`Module`], which it keeps loaded.
pub struct Kernel {
    code: Arc<dyn Code>,
    table: Arc<gpu_opt_objects::Kernel>,
}

impl Module {
    /// The kernel called `name`.
    pub fn kernel(&self, name: &str) -> Result<Kernel> {
        Ok(Kernel { code: self.0.clone().kernel(name)?, table: Arc::default() })
    }
}

impl Kernel {
    /// Gives it its entry in the kernel table, whose promises its launches are then held to.
    #[must_use]
    pub fn described_by(self, table: &gpu_opt_objects::Kernel) -> Self {
        Self { table: Arc::new(table.clone()), ..self }
    }

    /// Has it run with `arguments` before `launch`, as the second build of that launch's kernel.
    pub fn rehearse(&self, launch: &mut Launch, arguments: &[u8]) -> Result<()> {
        launch.rehearse_with(self.code.clone(), &self.table, arguments)
    }

    /// The hidden arguments that only the device can supply, by their kinds.
    pub fn hidden_arguments(&self) -> Vec<(&'static str, u64)> {
        self.code.hidden_arguments()
    }
}

impl Machine {
    /// A device that makes `checks`, and counts what its kernels do if `counts` is set.
    pub fn new(checks: Checks, counts: bool, console: Box<dyn Console>) -> Self {
        Self(Arc::new(Device::new(checks, counts, console)))
    }

    /// What it looks for.
    pub fn checks(&self) -> Checks {
        self.0.checks
    }

    /// Decodes PTX to run as it would on `chip`. An instruction that is not modelled is refused here.
    pub fn load_ptx(&self, text: &[u8], chip: gpu_opt_objects::nvidia::Chip) -> Result<Module> {
        Ok(Module(Arc::new(ptx::Program::load(text, &self.0.memory, chip)?)))
    }

    /// Loads and decodes one of AMD's code objects. An instruction that is not modelled is refused here.
    #[cfg(feature = "amd")]
    pub fn load_hsaco(&self, bytes: &[u8], contents: &gpu_opt_objects::CodeObject) -> Result<Module> {
        Ok(Module(Arc::new(crate::amd::Object::load(bytes, contents, &self.0.memory)?)))
    }

    /// Memory that the host can use too if it `is_shared`. Otherwise it starts unwritten.
    pub fn allocate(&self, size: u64, is_shared: bool) -> Result<Buffer> {
        self.0.memory.allocate(size, if is_shared { Origin::HostShared } else { Origin::Device })
    }

    /// Lets kernels use the host's memory.
    ///
    /// # Safety
    /// The memory must be valid until the buffer has been dropped and the launches that ran meanwhile are over.
    #[allow(unsafe_code)]
    pub unsafe fn register(&self, address: u64, size: usize) -> Result<Buffer> {
        // SAFETY: the caller's promise. No launch starts to use an allocation that has been freed.
        let storage = unsafe { Storage::borrowed(address as usize, size) };
        self.0.memory.adopt(address, size as u64, Origin::Registered, storage)
    }

    /// Whether a range is the device's to read and write. If not, it is the host's ordinary memory, or nothing.
    pub fn owns(&self, address: u64) -> bool {
        is_device_address(address)
            || self.0.memory.find(address, 1).is_ok_and(|it| it.extent.origin != Origin::Registered)
    }

    fn range(&self, address: u64, size: usize) -> Result<(Arc<Allocation>, usize)> {
        self.0.progress.fetch_add(1, Ordering::Relaxed);
        let refuse = |miss| {
            let (fault, name, extent) = match miss {
                Miss::Beside(extent) => (Fault::OutOfBounds, "out of bounds", extent),
                Miss::Freed(extent) => (Fault::UseAfterFree, "use after free", extent),
                Miss::Nothing => return Report::new(Fault::UnknownMemory, format!("no allocation has {address:#x}")),
            };
            let offset = address.wrapping_sub(extent.start) as i64;
            Report::new(
                fault,
                format!("{name}: the host copies or sets {size} bytes at offset {offset} of {}", extent.describe()),
            )
        };
        let allocation = self.0.memory.find(address, size as u64).map_err(refuse)?;
        let offset = (address - allocation.extent.start) as usize;
        Ok((allocation, offset))
    }

    /// Copies from the device to the host.
    pub fn read(&self, address: u64, bytes: &mut [u8]) -> Result<()> {
        let (allocation, offset) = self.range(address, bytes.len())?;
        allocation.storage.read(offset, bytes);
        Ok(())
    }

    /// Copies from the host to the device.
    pub fn write(&self, address: u64, bytes: &[u8]) -> Result<()> {
        let (allocation, offset) = self.range(address, bytes.len())?;
        allocation.write(offset, bytes);
        Ok(())
    }

    /// Repeats `pattern` `count` times.
    pub fn fill(&self, address: u64, pattern: &[u8], count: usize) -> Result<()> {
        let size = pattern.len().saturating_mul(count);
        let (allocation, offset) = self.range(address, size)?;
        let chunk = pattern.repeat(count.min(1 << 16));
        for start in (0..size).step_by(chunk.len().max(1)) {
            allocation.write(offset + start, &chunk[..chunk.len().min(size - start)]);
        }
        Ok(())
    }

    /// Copies within the device. What was unwritten stays so, except where the host can store.
    pub fn copy(&self, to: u64, from: u64, size: usize) -> Result<()> {
        let (target, target_offset) = self.range(to, size)?;
        let (source, source_offset) = self.range(from, size)?;
        let mut bytes = vec![0; size];
        let mut unwritten = Vec::new();
        source.storage.read(source_offset, &mut bytes);
        if is_device_address(to) && self.0.checks.unwritten {
            unwritten = source.unwritten_bytes(source_offset, size);
        }
        target.write(target_offset, &bytes);
        target.mark_unwritten(target_offset, &unwritten);
        Ok(())
    }

    /// Gives a launch its place on `timeline`. It must be run after the launches before it there.
    pub fn launch(
        &self,
        kernel: &Kernel,
        dispatch: &Dispatch,
        arguments: &[u8],
        timeline: &mut Timeline,
    ) -> Result<Launch> {
        let geometry = Geometry {
            grid: dispatch.grid,
            block: dispatch.block,
            cluster: dispatch.cluster,
            dynamic_shared_memory: dispatch.dynamic_shared_memory,
            subgroup_size: kernel.code.subgroup_size(),
        };
        if !(1..=1024).contains(&geometry.threads_in_block()) || geometry.cluster_shape().contains(&0) {
            return Err(Report::new(Fault::Misuse, "a block has 1 to 1024 threads, and a cluster at least one block"));
        }
        let table = kernel.table.clone();
        if self.0.checks.promises
            && let Some(why) = broken_promise(&table, arguments, Scrutiny::Thorough)
        {
            return Err(Report::new(
                Fault::BrokenPromise,
                format!("broken promise in a launch of `{}`: {why}", table.name),
            ));
        }
        Launch::new(self.0.clone(), kernel.code.clone(), table, geometry, arguments, timeline)
    }

    /// The point after every launch so far.
    pub fn now(&self) -> Moment {
        self.0.now()
    }

    /// Says that the host has waited for `moment`, so that all later launches come after it.
    pub fn observe(&self, moment: &Moment) {
        self.0.observe(moment);
    }

    /// To be held while the host waits for the device.
    pub fn waiting(&self) -> Waiting<'_> {
        self.0.waiting()
    }

    /// Stops every launch that has been made, with a report of where it had got to.
    pub fn interrupt(&self) {
        self.0.interruptions.fetch_add(1, Ordering::Relaxed);
    }

    /// What each kernel has done so far, in the order of their first launches. It is empty unless counts were asked for.
    pub fn stats(&self) -> Vec<KernelStats> {
        self.0.stats.as_ref().map_or(Vec::new(), |stats| lock(stats).clone())
    }
}
