//! Devices and their memory.

use std::fmt;
use std::path::Path;
use std::str::FromStr;
use std::sync::Arc;

use gpu_opt_objects::Image;
use gpu_opt_objects::signature::{Argument, Array, Descriptor, Dtype, EncodedMap, Place};
use gpu_opt_sim::{KernelStats, Machine};

use crate::driver::{Driver, Handle};
use crate::{Error, Module, Result, Simulator, Stream, TensorMap, Value, cpu, gpu};

/// A way to run kernels.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Backend {
    /// NVIDIA's driver.
    Cuda,
    /// AMD's HIP runtime.
    Hip,
    /// This process's own threads, for kernels compiled for the target `cpu`.
    Cpu,
    /// A [`Simulator`] of a GPU.
    Simulator,
}

impl Backend {
    /// Every back end whose devices have numbers, the GPUs first. A simulator is opened by its chip.
    pub const ALL: &[Self] = &[Self::Cuda, Self::Hip, Self::Cpu];
}

impl fmt::Display for Backend {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Cuda => "CUDA",
            Self::Hip => "HIP",
            Self::Cpu => "CPU",
            Self::Simulator => "simulator",
        })
    }
}

impl FromStr for Backend {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let found = Self::ALL.iter().find(|backend| backend.to_string().eq_ignore_ascii_case(name));
        found.copied().ok_or_else(|| Error::Invalid(format!("`{name}` is not one of cuda, hip, cpu and sim:CHIP")))
    }
}

/// A GPU, the CPU or a simulator. Clones share it, and any thread may use it. A call leaves that thread's current
/// device as it was.
#[derive(Clone)]
pub struct Device {
    pub(crate) backend: Backend,
    pub(crate) ordinal: u32,
    pub(crate) driver: Arc<dyn Driver>,
}

impl Device {
    /// The back end's device number `ordinal`, counted from 0. `GPU_OPT_CUDA_DRIVER` and `GPU_OPT_HIP_DRIVER` name
    /// a driver's library in place of the system's.
    pub fn open(backend: Backend, ordinal: u32) -> Result<Self> {
        Self::new(backend, ordinal, None)
    }

    /// The same, through the driver in the file `library`.
    pub fn open_with(backend: Backend, ordinal: u32, library: impl AsRef<Path>) -> Result<Self> {
        Self::new(backend, ordinal, Some(library.as_ref()))
    }

    fn new(backend: Backend, ordinal: u32, library: Option<&Path>) -> Result<Self> {
        match backend {
            Backend::Cpu if ordinal == 0 => Ok(Self::cpu()),
            Backend::Cpu => Err(Error::NoDevice(backend, format!("there is 1, so none has the number {ordinal}"))),
            Backend::Simulator => Err(Error::NoDevice(backend, "it is opened by its chip, as `sim:sm_80`".into())),
            Backend::Cuda => Ok(Self { backend, ordinal, driver: gpu::cuda(ordinal, library)? }),
            Backend::Hip => Ok(Self { backend, ordinal, driver: gpu::hip(ordinal, library)? }),
        }
    }

    /// The first device of `cuda`, `hip` or `cpu`, another as in `cuda:1`, or the simulator `sim:CHIP` with the checks
    /// that `GPU_OPT_SIM_CHECKS` names. `auto` is the first GPU, or else the CPU.
    pub fn named(name: &str) -> Result<Self> {
        const VARIABLE: &str = "GPU_OPT_SIM_CHECKS";
        let Some(simulator) = Simulator::named(name) else {
            return match name.split_once(':').map(|(backend, ordinal)| (backend, ordinal.parse())) {
                _ if name == "auto" => Ok(Self::first_gpu().unwrap_or_else(|_| Self::cpu())),
                Some((backend, Ok(ordinal))) => Self::open(backend.parse()?, ordinal),
                _ => Self::open(name.parse()?, 0),
            };
        };
        let checks = std::env::var(VARIABLE).ok().filter(|list| !list.is_empty()).map(|list| list.parse()).transpose();
        simulator.checks(checks.map_err(|why| Error::Invalid(format!("{VARIABLE}: {why}")))?.unwrap_or_default()).open()
    }

    /// The CPU device, which every machine has.
    pub fn cpu() -> Self {
        Self { backend: Backend::Cpu, ordinal: 0, driver: Arc::new(cpu::Cpu::new()) }
    }

    /// The first device of the first back end that has a GPU.
    pub fn first_gpu() -> Result<Self> {
        let mut reasons = Vec::new();
        let mut gpus = Backend::ALL.iter().filter(|&&backend| backend != Backend::Cpu);
        gpus.find_map(|&it| Self::open(it, 0).map_err(|error| reasons.push(error)).ok()).ok_or(Error::NoGpu(reasons))
    }

    /// Its back end.
    pub fn backend(&self) -> Backend {
        self.backend
    }

    /// Its number among its back end's devices.
    pub fn ordinal(&self) -> u32 {
        self.ordinal
    }

    /// Its product name.
    pub fn name(&self) -> &str {
        &self.driver.properties().name
    }

    /// What to compile for: `sm_90`, `gfx90a:sramecc+:xnack-` or `cpu`.
    pub fn target(&self) -> &str {
        &self.driver.properties().target
    }

    /// `size` bytes of its memory, with any contents.
    pub fn allocate(&self, size: usize) -> Result<Buffer> {
        self.buffer(size, false)
    }

    /// The same, at an address that the host can use too.
    pub fn allocate_shared(&self, size: usize) -> Result<Buffer> {
        self.buffer(size, true)
    }

    fn buffer(&self, size: usize, is_shared: bool) -> Result<Buffer> {
        let (address, memory) = self.driver.allocate(size.max(1), is_shared)?;
        Ok(Buffer { address, size, memory, device: self.clone() })
    }

    /// A new queue of work, which runs beside the others.
    pub fn stream(&self) -> Result<Stream> {
        Ok(Stream { handle: self.driver.stream()?, device: self.clone() })
    }

    /// Loads the object that suits it best from an hsaco, a cubin, PTX, a fatbin or an offload bundle. Loading an
    /// object for the CPU device runs native code, so trust it as you would a shared library.
    pub fn load(&self, file: &[u8]) -> Result<Module> {
        self.load_best([file])
    }

    /// The same from several files, such as the objects of one `gpu.binary`.
    pub fn load_best<'a>(&self, files: impl IntoIterator<Item = &'a [u8]>) -> Result<Module> {
        Module::load(self, &unpack_all(files)?)
    }

    /// Whether [`load_best`](Self::load_best) would find in `files` only objects that need a later driver.
    pub fn is_too_old_for<'a>(&self, files: impl IntoIterator<Item = &'a [u8]>) -> bool {
        unpack_all(files).is_ok_and(|images| matches!(self.driver.choose(&images), Err(Error::OldDriver(_))))
    }

    /// Waits for all its streams, and reports a failure that none of them has reported.
    pub fn synchronize(&self) -> Result<()> {
        self.driver.synchronize()
    }

    /// The 128 bytes by which a kernel knows `map`. It takes them as an argument, or from memory aligned to 64 bytes.
    pub fn encode_tensor_map(&self, map: &TensorMap) -> Result<[u8; 128]> {
        if self.driver.properties().max_cluster_size == 0 {
            return Err(Error::Invalid(format!("{} has no tensor maps", self.target())));
        }
        map.check()?;
        self.driver.encode_tensor_map(map)
    }

    /// Encodes the map that copies `array`, which is on the device, in boxes of the shape `tile`. See
    /// [`Array::tensor_map`].
    pub fn tensor_map(&self, array: &Array, tile: &[u32], swizzle: u32) -> Result<DeviceMap> {
        let map = array.tensor_map(tile, swizzle)?;
        let bytes = self.encode_tensor_map(&map)?;
        let buffer = self.stream()?.upload(&bytes)?;
        Ok(DeviceMap { encoded: Arc::new(EncodedMap { map, bytes, address: buffer.address() }), _buffer: buffer })
    }

    /// From now on, a GPU's memory and modules are not released when they are dropped, but at the next allocation or
    /// wait of a device's own. That is for a guest of a framework, which may be capturing a graph at any moment.
    pub fn hold_releases(&self) {
        self.driver.hold_releases();
    }

    /// Whether it runs assembly text, and not the machine code that is made of that.
    pub fn needs_assembly(&self) -> bool {
        self.driver.needs_assembly()
    }

    /// What each kernel has done so far. It is empty unless this is a simulator that [counts](Simulator::stats).
    pub fn stats(&self) -> Vec<KernelStats> {
        self.driver.machine().map_or(Vec::new(), Machine::stats)
    }

    /// Whether it runs the second builds that kernels may carry.
    #[doc(hidden)]
    pub fn wants_checking_builds(&self) -> bool {
        self.driver.machine().is_some_and(|machine| machine.checks().source)
    }

    /// Has a simulator or the CPU device stop every launch that has been made, each with an error that says where it had
    /// got to. Any thread may call this. It is false for a GPU, which cannot.
    pub fn interrupt(&self) -> bool {
        self.driver.interrupt()
    }

    pub(crate) fn check_owns(&self, what: &str, owner: &Self) -> Result<()> {
        let is_same = Arc::ptr_eq(&self.driver, &owner.driver);
        if is_same { Ok(()) } else { Err(Error::Invalid(format!("the {what} belongs to another `Device`"))) }
    }
}

fn unpack_all<'a>(files: impl IntoIterator<Item = &'a [u8]>) -> Result<Vec<Image<'a>>> {
    let mut images = Vec::new();
    for file in files {
        images.extend(gpu_opt_objects::unpack(file)?);
    }
    Ok(images)
}

impl fmt::Debug for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({})", self.name(), self.target())
    }
}

/// Memory on a device. It is freed when it is dropped.
#[derive(Debug)]
pub struct Buffer {
    pub(crate) address: u64,
    pub(crate) size: usize,
    pub(crate) memory: Handle,
    pub(crate) device: Device,
}

/// A tensor map, with a copy of it in the device's memory. It does not keep its array allocated.
#[derive(Debug)]
pub struct DeviceMap {
    encoded: Arc<EncodedMap>,
    _buffer: Buffer,
}

impl DeviceMap {
    /// What the driver has made of it.
    pub fn bytes(&self) -> &[u8; 128] {
        &self.encoded.bytes
    }

    /// It as an argument, which is valid while it lives.
    pub fn argument(&self) -> Argument {
        Argument::TensorMap(self.encoded.clone())
    }
}

impl Buffer {
    pub(crate) fn owned_by(owner: impl Send + Sync + 'static, device: &Device, address: u64, size: usize) -> Self {
        Self { address, size, memory: Arc::new(owner), device: device.clone() }
    }

    /// Its address on the device.
    pub fn address(&self) -> u64 {
        self.address
    }

    /// Its size in bytes.
    pub fn size(&self) -> usize {
        self.size
    }

    /// It as a kernel's argument: a pointer, or a memref under the bare pointer convention.
    pub fn pointer(&self) -> Value {
        Value::pointer(self.address)
    }

    /// It as the arguments that a row-major memref of `shape` becomes by default: two pointers, an offset, the sizes
    /// and the strides.
    pub fn memref(&self, shape: &[usize]) -> Vec<Value> {
        let mut values = vec![self.pointer(), self.pointer()];
        values.extend(Descriptor::dense(self.address, shape).indices().map(Value::from));
        values
    }

    /// Its start as rows of `shape`, for [`Kernel::call`](crate::Kernel::call).
    pub fn array(&self, dtype: Dtype, shape: &[usize]) -> Result<Array> {
        let array = Array::new(Place::Device, self.address, dtype, shape);
        if array.size().is_none_or(|size| size > self.size) {
            return Err(Error::Invalid(format!("{shape:?} of {dtype} do not fit a buffer of {} bytes", self.size)));
        }
        Ok(array)
    }
}
