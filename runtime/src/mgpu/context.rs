//! What one program's host code leaves implicit: its device, and what each of its pointers stands for.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::sync::{Mutex, OnceLock};

use corosensei::stack::DefaultStack;
use gpu_opt_objects::{Image, best_for};

use super::binaries::Binary;
use super::memory::Registration;
use super::pauses::Failure;
use crate::driver::lock;
use crate::{Backend, Buffer, Device, Error, Module, Result};

const VARIABLE: &str = "GPU_OPT_DEVICE";

thread_local! {
    /// What `gpu.set_default_device` has chosen. As in the vendors' runtimes, each thread has its own.
    pub(super) static ORDINAL: Cell<u32> = const { Cell::new(0) };
}

/// The state of one program. Dropping it frees all that the program has left on its devices.
#[derive(Default)]
pub struct Context {
    /// The program's device 0.
    pub(super) first: OnceLock<Device>,
    others: Mutex<BTreeMap<u32, Device>>,
    /// By their addresses.
    pub(super) buffers: Mutex<BTreeMap<u64, Buffer>>,
    /// Where constants are among those, by their device's number and their address on the host.
    pub(super) constants: Mutex<BTreeMap<(u32, usize), u64>>,
    /// By their addresses on the host.
    pub(super) registered: Mutex<BTreeMap<u64, Registration>>,
    /// Binaries that the program is done with, which are still on a GPU.
    pub(super) retired: Mutex<Vec<Binary>>,
    /// Modules that are on the first device already, by the bytes that the code gives in place of each.
    pub(super) provided: Mutex<BTreeMap<Vec<u8>, Module>>,
    /// Those on which no call is running.
    pub(super) idle_stacks: Mutex<Vec<DefaultStack>>,
    /// The first failure of a call that could not stop the code which made it.
    pub(super) failure: Mutex<Option<Failure>>,
}

impl Context {
    /// For a program that runs on `device`. [`Context::default`] chooses one when the program first needs it.
    pub fn new(device: Device) -> Self {
        Self { first: device.into(), ..Self::default() }
    }

    /// The calling thread's device. `images` guide the choice if none has been made.
    pub(super) fn device_for(&self, images: &[Image<'_>]) -> Result<Device> {
        let first = match self.first.get() {
            Some(first) => first,
            None => {
                let chosen = choose(images)?;
                self.first.get_or_init(|| chosen)
            }
        };
        let ordinal = ORDINAL.get();
        if ordinal == 0 {
            return Ok(first.clone());
        }
        let mut others = lock(&self.others);
        if let Some(device) = others.get(&ordinal) {
            return Ok(device.clone());
        }
        let device = Device::open(first.backend(), ordinal)?;
        others.insert(ordinal, device.clone());
        Ok(device)
    }

    pub(super) fn device(&self) -> Result<Device> {
        self.device_for(&[])
    }

    /// Whether `address` is in memory that the program has allocated on a device.
    pub(super) fn is_in_a_buffer(&self, address: u64) -> bool {
        let buffers = lock(&self.buffers);
        buffers.range(..=address).next_back().is_some_and(|(start, buffer)| address - start < buffer.size() as u64)
    }

    pub fn set_device(&self, ordinal: i32) -> Result<()> {
        ORDINAL.set(ordinal.try_into().map_err(|_| Error::Invalid(format!("no device has the number {ordinal}")))?);
        self.device().map(drop)
    }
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
    for &backend in Backend::ALL {
        match Device::open(backend, 0) {
            Ok(device) if images.is_empty() => return Ok(device),
            Ok(device) => match best_for(device.target(), images) {
                Ok(_) => return Ok(device),
                Err(error) => reasons.push(error.into()),
            },
            Err(error) => reasons.push(error),
        }
    }
    Err(Error::NoGpu(reasons))
}
