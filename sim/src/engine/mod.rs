//! Runs a launch: its schedule, barriers, memory accesses and reports. It knows no instruction set.

mod access;
mod atomics;
mod barrier;
mod cluster;
mod context;
mod geometry;
mod launch;
mod observer;
mod phases;
mod promises;
mod rehearsal;
mod schedule;
mod services;
mod stack;
mod tensor_memory;

use std::hash::Hasher;
use std::path::Path;
use std::sync::Arc;

pub(crate) use access::{Access, Direction, Source};
pub(crate) use atomics::{Atomic, Wide};
pub(crate) use barrier::{Arrival, Passage, Ticket};
pub(crate) use cluster::{rank_of, workgroup_address};
pub(crate) use context::Context;
pub(crate) use geometry::{Geometry, Place};
pub(crate) use launch::Device;
pub use launch::{Launch, Waiting};
pub(crate) use phases::Signal;
pub(crate) use stack::STACK_START;
pub(crate) use tensor_memory::tensor_cell;

use crate::memory::Extent;
use crate::stats::Class;
use crate::{Position, Result};

/// What a front end says about an instruction.
pub(crate) struct Site {
    /// In the source if the object has line tables, and otherwise in the object.
    pub position: Position,
    /// The instruction, and where the object has it.
    pub quotation: String,
    pub class: Class,
}

/// Whether a file that line tables name is MLIR, whose rules for subgroup operations are stricter than the hardware's.
pub(crate) fn is_mlir_file(file: &str) -> bool {
    Path::new(file).extension().is_none_or(|it| it == "mlir" || it == "mlirbc")
}

/// A decoded object.
pub(crate) trait Unit: Send + Sync {
    fn kernel(self: Arc<Self>, name: &str) -> Result<Arc<dyn Code>>;
}

/// A decoded kernel. Its instructions are numbered from 0.
pub(crate) trait Code: Send + Sync {
    fn name(&self) -> &str;
    fn subgroup_size(&self) -> u32;
    /// Whether a subgroup's lanes run in step, so that they may synchronize with no instruction.
    fn lanes_are_in_step(&self) -> bool;
    /// Whether it may print. Its blocks then run in order, so that what it prints is the same every time.
    fn prints(&self) -> bool;
    /// The host memory that one subgroup takes.
    fn subgroup_footprint(&self) -> u64;
    fn site(&self, instruction: u32) -> Site;
    /// Refuses a launch that the kernel or the chip does not allow, and fills in what the kernel itself prescribes.
    fn complete(&self, _geometry: &mut Geometry) -> Result<()> {
        Ok(())
    }
    /// The hidden arguments that only the device can supply.
    fn hidden_arguments(&self) -> Vec<(&'static str, u64)> {
        Vec::new()
    }
    /// What the kernel finds in the window for arguments.
    fn argument_memory(&self, _geometry: &Geometry, arguments: &[u8]) -> Vec<u8> {
        arguments.into()
    }
    /// Each variable in workgroup memory, with its offset as its start.
    fn workgroup_variables(&self, geometry: &Geometry) -> Vec<Extent>;
    fn start(&self, place: Place, context: &mut Context<'_>) -> Result<Box<dyn Subgroup + '_>>;
}

/// Why a subgroup has stopped for now.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Progress {
    /// It has executed something, and has more to do.
    Ran,
    /// It is still waiting at a barrier.
    Blocked,
    Ended,
}

/// The threads that execute together.
pub(crate) trait Subgroup {
    /// Runs until it must wait, has polled in vain, or has had its share of time.
    fn run(&mut self, context: &mut Context<'_>) -> Result<Progress>;
    /// The instruction that one of its lanes has got to, and that lane.
    fn whereabouts(&self) -> (u32, usize);
    /// Hashes all that its future depends on, besides memory.
    fn fingerprint(&self, hasher: &mut dyn Hasher);
}
