//! What MLIR's host code leaves implicit: the current device, and what each pointer and handle stands for.

use std::cell::Cell;
use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, HashMap};
use std::sync::{LazyLock, Mutex, OnceLock};

use gpu_opt_objects::{Image, best_for};

use crate::driver::{Handle, lock};
use crate::{Backend, Buffer, Device, Error, Kernel, Module, Result};

const VARIABLE: &str = "GPU_OPT_DEVICE";

/// Device 0 of the back end that the whole process uses.
pub(super) static FIRST: OnceLock<Device> = OnceLock::new();
static OTHERS: Mutex<BTreeMap<u32, Device>> = Mutex::new(BTreeMap::new());
pub(super) static BUFFERS: LazyLock<Mutex<HashMap<u64, Buffer>>> = LazyLock::new(Mutex::default);
/// By the host's address: the size, and the address on the device.
pub(super) static REGISTERED: Mutex<BTreeMap<u64, (usize, u64, Handle)>> = Mutex::new(BTreeMap::new());

/// Binaries that the program is done with, which are still on a GPU.
static RETIRED: Mutex<Vec<Binary>> = Mutex::new(Vec::new());

thread_local! {
    pub(super) static ORDINAL: Cell<u32> = const { Cell::new(0) };
}

/// The back end that the environment names, or else the first with a device that one of `images` runs on.
fn choose(images: &[Image<'_>]) -> Result<Device> {
    if let Some(name) = std::env::var(VARIABLE).ok().filter(|name| !name.is_empty() && name != "auto") {
        return Device::named(&name).map_err(|error| match error {
            Error::Invalid(why) => Error::Invalid(format!("{VARIABLE}: {why}")),
            other => other,
        });
    }
    let mut reasons = Vec::new();
    let suits =
        |device: Device| if images.is_empty() { Ok(device) } else { best_for(device.target(), images).map(|_| device) };
    let open = |&backend| Device::open(backend, 0).and_then(|it| Ok(suits(it)?)).map_err(|it| reasons.push(it)).ok();
    Backend::ALL.iter().find_map(open).ok_or(Error::NoGpu(reasons))
}

/// The calling thread's device. `images` guide the choice if none has been made.
pub(super) fn device_for(images: &[Image<'_>]) -> Result<Device> {
    let first = FIRST.get().map_or_else(|| choose(images).map(|device| FIRST.get_or_init(|| device)), Ok)?;
    let ordinal = ORDINAL.get();
    let mut others = lock(&OTHERS);
    if ordinal != 0 && !others.contains_key(&ordinal) {
        others.insert(ordinal, Device::open(first.backend(), ordinal)?);
    }
    Ok(others.get(&ordinal).unwrap_or(first).clone())
}

pub(super) fn device() -> Result<Device> {
    device_for(&[])
}

/// A `gpu.binary`, which is loaded on each device as that needs it.
pub(super) struct Binary {
    images: Vec<Image<'static>>,
    loaded: Mutex<HashMap<u32, Loaded>>,
}

struct Loaded {
    module: Module,
    /// Boxed, since the program holds their addresses.
    kernels: HashMap<String, Box<Kernel>>,
}

impl Binary {
    pub fn load(file: &[u8]) -> Result<Self> {
        lock(&RETIRED).clear();
        let images = gpu_opt_objects::unpack(file)?.into_iter().map(Image::into_owned).collect();
        let binary = Self { images, loaded: Mutex::default() };
        binary.with_loaded(|_| Ok(())).map(|()| binary)
    }

    /// This is mostly called as the process ends, perhaps after a vendor's driver has been torn down. So a GPU keeps the
    /// binary until the next is loaded. On another device, it is the last chance to report a launch's fault.
    pub fn unload(self) -> Result<()> {
        if FIRST.get().is_some_and(|first| matches!(first.backend(), Backend::Cpu | Backend::Simulator)) {
            return device()?.synchronize();
        }
        lock(&RETIRED).push(self);
        Ok(())
    }

    fn with_loaded<T>(&self, work: impl FnOnce(&mut Loaded) -> Result<T>) -> Result<T> {
        match lock(&self.loaded).entry(ORDINAL.get()) {
            Entry::Occupied(known) => work(known.into_mut()),
            Entry::Vacant(slot) => {
                let module = Module::load(&device_for(&self.images)?, &self.images)?;
                work(slot.insert(Loaded { module, kernels: HashMap::new() }))
            }
        }
    }

    /// The kernel's address, which lasts as long as the binary.
    pub fn kernel(&self, name: &str) -> Result<*const Kernel> {
        self.with_loaded(|Loaded { module, kernels }| match kernels.entry(name.to_owned()) {
            Entry::Occupied(known) => Ok(&raw const **known.into_mut()),
            Entry::Vacant(slot) => Ok(&raw const **slot.insert(module.kernel(name)?.into())),
        })
    }
}
