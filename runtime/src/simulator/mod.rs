//! The back end that runs a GPU's own code on `gpu-opt-sim`.

#![allow(unsafe_code)]

#[cfg(feature = "sim-amd")]
mod amd;
mod nvidia;
mod second_build;

use std::ptr::with_exposed_provenance_mut as pointer;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use gpu_opt_objects::{Image, Kernel, best_for};
use gpu_opt_sim::{self as sim, Checks, Machine, Moment, PrintArguments, Timeline};

use self::second_build::SecondBuild;
use crate::driver::{Driver, Handle, Launch, Pattern, Properties, downcast, lock};
use crate::queue::{Marker, OpenQueue, Queues, time_between};
use crate::{Backend, Device, Error, Result, TensorMap, print};

/// What differs between the vendors' simulated GPUs.
trait Model: Send + Sync {
    fn properties(&self) -> Properties;
    fn needs_assembly(&self) -> bool {
        false
    }
    fn choose<'a, 'data>(&self, images: &'a [Image<'data>]) -> Result<&'a Image<'data>> {
        Ok(best_for(&self.properties().target, images)?)
    }
    fn load(&self, machine: &Machine, image: &Image<'_>) -> Result<sim::Module>;
}

/// Gives the model of a chip, if that is one of its vendor's that is modelled.
type Lookup = fn(&str) -> Option<Box<dyn Model>>;

/// Each vendor's chips in words, and how to look one up.
const VENDORS: &[(&str, Lookup)] = &[
    (nvidia::CHIPS, nvidia::model),
    #[cfg(feature = "sim-amd")]
    (amd::CHIPS, amd::model),
];

/// Opens a device that executes the code that would ship for a chip, with no GPU, and reports its faults.
///
/// ```
/// use gpu_opt_runtime::Simulator;
///
/// let device = Simulator::new("sm_90a").checks("races,waits".parse()?).stats(true).open()?;
/// assert_eq!(device.target(), "sm_90");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// A fault that it finds is an [`Error::Report`] when the launch's stream is next waited for. No kernel can touch memory
/// that is not the device's, so a launch on it is sound whatever the kernel does.
#[derive(Clone, Debug)]
pub struct Simulator {
    chip: String,
    checks: Checks,
    stats: bool,
}

impl Simulator {
    /// One for a chip such as `sm_90a`, with every check. AMD's chips need the feature `sim-amd`.
    pub fn new(chip: impl Into<String>) -> Self {
        Self { chip: chip.into(), checks: Checks::ALL, stats: false }
    }

    /// The same, if `name` has the form `sim:CHIP`.
    pub fn named(name: &str) -> Option<Self> {
        name.strip_prefix("sim:").or((name == "sim").then_some("")).map(Self::new)
    }

    /// Sets what it looks for.
    #[must_use]
    pub fn checks(self, checks: Checks) -> Self {
        Self { checks, ..self }
    }

    /// Has it count what its kernels do, for [`Device::stats`].
    #[must_use]
    pub fn stats(self, on: bool) -> Self {
        Self { stats: on, ..self }
    }

    /// A new device, which shares nothing with any other.
    pub fn open(self) -> Result<Device> {
        let Some(model) = VENDORS.iter().find_map(|(_, look_up)| look_up(&self.chip)) else {
            let known = Vec::from_iter(VENDORS.iter().map(|(chips, _)| *chips)).join("; ");
            let why = format!("`{}` is not one of the chips that it models: {known}", self.chip);
            return Err(Error::NoDevice(Backend::Simulator, why));
        };
        let machine = Machine::new(self.checks, self.stats, Box::new(StandardOutput));
        let work = Arc::new(Work { machine, queues: Queues::default() });
        let driver = Simulated { properties: model.properties(), model, work };
        Ok(Device { backend: Backend::Simulator, ordinal: 0, driver: Arc::new(driver) })
    }
}

struct StandardOutput;

impl sim::Console for StandardOutput {
    fn render(&self, format: &[u8], arguments: &mut dyn PrintArguments) -> Vec<u8> {
        print::render(format, arguments)
    }

    fn write(&self, text: &[u8]) {
        print::write(text);
    }
}

struct Simulated {
    properties: Properties,
    model: Box<dyn Model>,
    work: Arc<Work>,
}

struct Work {
    machine: Machine,
    queues: Queues,
}

impl Work {
    /// Has the host `wait` for `moment`.
    fn wait_for<T>(&self, moment: &Moment, wait: impl FnOnce() -> T) -> T {
        let _waiting = self.machine.waiting();
        let outcome = wait();
        self.machine.observe(moment);
        outcome
    }
}

struct Function {
    kernel: sim::Kernel,
    second_build: Option<SecondBuild>,
}

struct OrderedQueue {
    queue: OpenQueue,
    timeline: Mutex<Timeline>,
}

struct Point {
    marker: Arc<Marker>,
    moment: Moment,
}

/// As with a driver, freeing it first waits for the launches that may use it.
struct Memory {
    _buffer: sim::Buffer,
    work: Arc<Work>,
}

impl Drop for Memory {
    fn drop(&mut self) {
        self.work.wait_for(&self.work.machine.now(), || self.work.queues.settle());
    }
}

impl Simulated {
    fn own(&self, buffer: sim::Buffer) -> (u64, Handle) {
        (buffer.address(), Arc::new(Memory { _buffer: buffer, work: self.work.clone() }))
    }

    /// Copies are made on the calling thread once their stream is idle. That orders no launch on another stream.
    fn make_way(&self, stream: &Handle) -> Result<&Machine> {
        let queue = &downcast::<OrderedQueue>(stream)?.queue;
        self.work.wait_for(&Moment::default(), || queue.wait())?;
        Ok(&self.work.machine)
    }
}

impl Driver for Simulated {
    fn properties(&self) -> &Properties {
        &self.properties
    }

    fn synchronize(&self) -> Result<()> {
        self.work.wait_for(&self.work.machine.now(), || self.work.queues.wait())
    }

    fn allocate(&self, size: usize, is_shared: bool) -> Result<(u64, Handle)> {
        Ok(self.own(self.work.machine.allocate(size as u64, is_shared)?))
    }

    unsafe fn register(&self, address: u64, size: usize) -> Result<(u64, Handle)> {
        // SAFETY: the memory outlives the handle, which waits for every launch when it is dropped.
        Ok(self.own(unsafe { self.work.machine.register(address, size) }?))
    }

    unsafe fn copy(&self, stream: &Handle, to: u64, from: u64, size: usize) -> Result<()> {
        let machine = self.make_way(stream)?;
        let target = pointer::<u8>(to as usize);
        let source = pointer::<u8>(from as usize);
        // SAFETY: a range that is not the device's is the host's, and valid by the caller's promise.
        unsafe {
            match (machine.owns(to), machine.owns(from)) {
                _ if size == 0 => {}
                (true, true) => machine.copy(to, from, size)?,
                (true, false) => machine.write(to, std::slice::from_raw_parts(source, size))?,
                (false, true) => machine.read(from, std::slice::from_raw_parts_mut(target, size))?,
                (false, false) => std::ptr::copy(source, target, size),
            }
        }
        Ok(())
    }

    unsafe fn fill(&self, stream: &Handle, to: u64, pattern: Pattern, count: usize) -> Result<()> {
        let machine = self.make_way(stream)?;
        match pattern {
            _ if count == 0 => {}
            // SAFETY: the caller's promise.
            _ if !machine.owns(to) => unsafe { pattern.fill_host_memory(to, count) },
            Pattern::Byte(value) => machine.fill(to, &[value], count)?,
            Pattern::Half(value) => machine.fill(to, &value.to_le_bytes(), count)?,
            Pattern::Word(value) => machine.fill(to, &value.to_le_bytes(), count)?,
        }
        Ok(())
    }

    fn stream(&self) -> Result<Handle> {
        Ok(Arc::new(OrderedQueue { queue: self.work.queues.add(), timeline: Mutex::default() }))
    }

    fn wait_for_stream(&self, stream: &Handle) -> Result<()> {
        let stream = downcast::<OrderedQueue>(stream)?;
        let moment = lock(&stream.timeline).now().clone();
        self.work.wait_for(&moment, || stream.queue.wait())
    }

    fn wait_for_stream_at_most(&self, stream: &Handle, limit: Duration) -> Result<bool> {
        let stream = downcast::<OrderedQueue>(stream)?;
        let moment = lock(&stream.timeline).now().clone();
        let _waiting = self.work.machine.waiting();
        let outcome = stream.queue.wait_at_most(limit);
        if outcome != Ok(false) {
            self.work.machine.observe(&moment);
        }
        outcome
    }

    fn record(&self, stream: &Handle) -> Result<Handle> {
        let stream = downcast::<OrderedQueue>(stream)?;
        let timeline = lock(&stream.timeline);
        Ok(Arc::new(Point { marker: stream.queue.mark()?, moment: timeline.now().clone() }))
    }

    fn wait_for_event(&self, event: &Handle) -> Result<()> {
        let point = downcast::<Point>(event)?;
        self.work.wait_for(&point.moment, || point.marker.wait().clone().map(drop))
    }

    fn make_stream_wait(&self, stream: &Handle, event: &Handle) -> Result<()> {
        let stream = downcast::<OrderedQueue>(stream)?;
        let point = downcast::<Point>(event)?;
        let mut timeline = lock(&stream.timeline);
        timeline.follow(&point.moment);
        stream.queue.follow(point.marker.clone())
    }

    fn elapsed(&self, start: &Handle, end: &Handle) -> Result<Duration> {
        time_between(&downcast::<Point>(start)?.marker, &downcast::<Point>(end)?.marker)
    }

    fn needs_assembly(&self) -> bool {
        self.model.needs_assembly()
    }

    fn choose<'a, 'data>(&self, images: &'a [Image<'data>]) -> Result<&'a Image<'data>> {
        self.model.choose(images)
    }

    fn load(&self, image: &Image<'_>) -> Result<Handle> {
        Ok(Arc::new(self.model.load(&self.work.machine, image)?))
    }

    fn function(&self, module: &Handle, kernel: &Kernel) -> Result<Handle> {
        let machine = &self.work.machine;
        let second_build = SecondBuild::load(self.model.as_ref(), machine, kernel);
        let kernel = downcast::<sim::Module>(module)?.kernel(&kernel.name)?.described_by(kernel);
        Ok(Arc::new(Function { kernel, second_build }))
    }

    fn hidden_arguments(&self, function: &Handle) -> Vec<(&'static str, u64)> {
        downcast::<Function>(function).map_or(Vec::new(), |function| function.kernel.hidden_arguments())
    }

    unsafe fn launch(&self, stream: &Handle, function: &Handle, launch: Launch<'_>) -> Result<()> {
        let stream = downcast::<OrderedQueue>(stream)?;
        let function = downcast::<Function>(function)?;
        // The lock is held until the launch is queued, so that its two orders agree.
        let mut timeline = lock(&stream.timeline);
        let mut run = self.work.machine.launch(&function.kernel, launch.dispatch, &launch.segment, &mut timeline)?;
        if let Some(second_build) = &function.second_build {
            second_build.rehearse(&launch, &mut run);
        }
        stream.queue.push(move |so_far| so_far.and_then(|()| Ok(run.run()?)))
    }

    fn encode_tensor_map(&self, map: &TensorMap) -> Result<[u8; 128]> {
        Ok(sim::encode_tensor_map(map))
    }

    fn machine(&self) -> Option<&Machine> {
        Some(&self.work.machine)
    }
}
