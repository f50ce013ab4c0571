//! An instruction, decoded for execution.

use std::ops::Range;

use super::detours::Effect;
use super::registers::{Input, Output, Value};
use super::syntax::Location;
use super::warp::Warp;
use crate::Result;
use crate::engine::Context;
use crate::lanes::Mask;
use crate::stats::Class;

/// Something that an instruction does for some of a warp's lanes.
pub(super) type Step = Box<dyn Fn(&mut Warp<'_>, &mut Context<'_>, Mask) -> Result<()> + Send + Sync>;

/// What the lanes that have met make of their inputs.
pub(super) type Act = Box<dyn Fn(&mut Warp<'_>, &mut Context<'_>, Mask, &[Value]) -> Result<Vec<Value>> + Send + Sync>;

pub(super) struct Instruction {
    pub guard: Option<Input>,
    pub action: Action,
    pub effect: Effect,
    /// Of the lanes that have diverged, those at the lowest rank run first. It is the same through a basic block.
    pub rank: u32,
    pub class: Class,
    /// Its line and its text in the PTX.
    pub line: u32,
    pub span: Range<usize>,
    pub location: Option<Location>,
}

pub(super) enum Action {
    /// What each lane does by itself.
    Alone(Vec<Step>),
    /// What all of a warp's lanes must do together, at this very instruction.
    Aligned(Vec<Step>),
    Exchange(Box<Exchange>),
    Branch(u32),
    /// A branch to the target that an index picks.
    Switch(Input, Vec<u32>),
    Call(Box<Call>),
    Return,
    Exit,
}

/// An operation for which lanes wait for each other. They may be at different instructions of the same spelling.
pub(super) struct Exchange {
    pub spelling: String,
    /// The lanes to wait for. `None` is the whole warp.
    pub members: Option<Input>,
    pub inputs: Vec<Input>,
    pub outputs: Vec<Output>,
    pub act: Act,
}

pub(super) struct Call {
    /// A function's address.
    pub callee: Input,
    pub arguments: Vec<Slot>,
    pub results: Vec<Slot>,
}

/// A parameter's place among those of its frame.
#[derive(Clone, Copy, Debug)]
pub(super) struct Slot {
    pub offset: u64,
    pub size: u64,
}
