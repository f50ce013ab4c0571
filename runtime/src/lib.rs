//! Loads and launches GPU kernels, through CUDA, HIP, a device that runs them on the CPU, or a [`Simulator`].
//!
//! ```no_run
//! use gpu_opt_runtime::{Device, Dispatch};
//!
//! let device = Device::first_gpu()?;
//! let fill = device.load(&std::fs::read("kernels.fatbin")?)?.kernel("fill")?;
//! let (stream, buffer) = (device.stream()?, device.allocate(256 * 4)?);
//! // SAFETY: each of the 256 threads writes one `f32` of the buffer, which outlives the launch.
//! unsafe { fill.launch(&stream, &Dispatch::new([1, 1, 1], [256, 1, 1]), &[buffer.pointer(), 2.5_f32.into()])? };
//! assert_eq!(stream.read::<f32>(&buffer)?, [2.5; 256]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! Needs no LLVM. The vendors' drivers are loaded at run time, so a missing one is an ordinary [`Error`].

pub mod call;
mod cpu;
mod device;
mod driver;
mod error;
mod foreign;
mod gpu;
mod launch;
#[doc(hidden)]
pub mod mgpu;
mod module;
mod print;
mod queue;
mod simulator;
mod stream;
mod traps;

pub use device::{Backend, Buffer, Device, DeviceMap};
pub use error::{Error, Result};
pub use gpu_opt_objects as objects;
pub use gpu_opt_objects::kernarg::{Dispatch, Value};
pub use gpu_opt_objects::nvidia::{TensorElement, TensorMap};
pub use module::{Kernel, Module};
pub use simulator::Simulator;
pub use stream::{Event, Stream};

/// What the [`Simulator`] looks for, reports and counts.
pub mod sim {
    pub use gpu_opt_sim::{Checks, Counts, Fault, KernelStats, LineStats, Note, Position, Report, limits};
}
