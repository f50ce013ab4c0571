//! Runs GPU code without a GPU, and finds its faults. It models results, not time.
//!
//! Programs use it through `gpu-opt-runtime`, as the device `sim:CHIP`. This crate knows nothing of the runtime, and
//! only what the runtime offers again is a stable interface.
//!
//! The engine owns memory, the schedule, barriers, checks and counts. A front end decodes an object once, and then
//! steps a whole subgroup for each instruction.

// Some of what the engine offers is used only by the front end for AMD.
#![cfg_attr(not(feature = "amd"), allow(dead_code, unused_imports))]

mod accumulation;
#[cfg(feature = "amd")]
mod amd;
mod checks;
mod console;
mod engine;
mod finite;
mod float;
mod lanes;
pub mod limits;
mod machine;
mod memory;
mod ptx;
mod races;
mod report;
mod stats;
mod unwritten;

#[cfg(feature = "amd")]
pub use amd::models_amd_chip;
pub use checks::Checks;
pub use console::{Console, PrintArguments};
pub use engine::{Launch, Waiting};
pub use machine::{Kernel, Machine, Module};
pub use memory::Buffer;
pub use ptx::encode_tensor_map;
pub use races::{Moment, Timeline};
pub use report::{Fault, Note, Position, Report, Result};
pub use stats::{Counts, KernelStats, LineStats};
