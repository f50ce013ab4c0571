//! A wave's state. All its lanes are at one instruction, and EXEC says which of them execute it.

use std::sync::Arc;

use super::loaded::Loaded;
use super::operation::Mode;
use super::registers::{EXEC, SCALARS, ScalarRegister, Span, Value, VectorRegister};
use super::target::Target;
use super::waits::Waits;
use crate::engine::{Context, Source, Ticket};
use crate::float::{Format, Round};
use crate::lanes::{self, Mask};
use crate::unwritten::Word;
use crate::{Fault, Report};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Status {
    Running,
    /// It gives up the rest of its turn.
    Yielding,
    AtBarrier,
    Ended,
}

/// The register MODE.
#[derive(Clone, Copy)]
pub(super) struct FloatMode(pub u32);

impl FloatMode {
    /// Singles have one setting, and the other formats share another.
    fn setting(self, first_bit: u32, is_single: bool) -> u32 {
        self.0 >> (first_bit + if is_single { 0 } else { 2 }) & 3
    }

    pub fn flushes_inputs(self, format: Format) -> bool {
        format.bits() > 8 && format != Format::BF16 && self.setting(4, format == Format::F32) & 1 == 0
    }

    pub fn flushes_results(self, format: Format) -> bool {
        format.bits() > 8 && format != Format::BF16 && self.setting(4, format == Format::F32) & 2 == 0
    }

    pub fn clamps_nan_to_zero(self) -> bool {
        self.0 >> 8 & 1 != 0
    }

    pub fn for_operation(self, is_single: bool, saturates: bool) -> Mode {
        let rounds = [Round::NearestTiesToEven, Round::TowardPositive, Round::TowardNegative, Round::TowardZero];
        Mode { round: rounds[self.setting(0, is_single) as usize], is_ieee: self.0 >> 9 & 1 != 0, saturates }
    }
}

/// What is the same for all the waves of a kernel.
pub(super) struct Setup {
    pub object: Arc<Loaded>,
    pub target: Target,
    /// Where each instruction is in the object, in rising order.
    pub addresses: Arc<[u64]>,
    /// The number of the first instruction.
    pub start: u32,
    pub mode: FloatMode,
    // How many registers of each kind a wave may use.
    pub scalars: usize,
    pub vectors: usize,
    pub accumulators: usize,
    /// The bytes of scratch for each lane.
    pub stack_size: u64,
}

pub(super) struct Wave<'a> {
    pub setup: &'a Setup,
    pub target: Target,
    pub next: u32,
    pub status: Status,
    pub scalars: [ScalarRegister; SCALARS],
    pub vectors: Vec<VectorRegister>,
    pub mode: FloatMode,
    /// The operands that M0 is added to: bits 0 to 2 for the sources, and bit 3 for the destination.
    pub indexed: u32,
    pub waits: Waits,
    /// The barrier that it has arrived at, and not yet passed.
    pub ticket: Option<Ticket>,
    /// Where the unwritten bits that it last read came from.
    pub source: Source,
    pub executed: u64,
    /// Room for an instruction's operands and results.
    pub workspace: Vec<Value>,
}

impl<'a> Wave<'a> {
    /// One whose registers are all unwritten.
    pub fn new(setup: &'a Setup, context: &Context<'_>) -> Self {
        Self {
            setup,
            target: setup.target,
            next: setup.start,
            status: Status::Running,
            scalars: [ScalarRegister::new(context.checks.unwritten); SCALARS],
            vectors: vec![VectorRegister::new(context.checks.unwritten); setup.vectors + setup.accumulators],
            mode: setup.mode,
            indexed: 0,
            waits: Waits::default(),
            ticket: None,
            source: Source::Nowhere,
            executed: 0,
            workspace: Vec::new(),
        }
    }

    #[inline]
    pub fn exec(&self) -> Mask {
        (Mask::from(self.scalars[EXEC + 1].bits) << 32 | Mask::from(self.scalars[EXEC].bits)) & self.target.all_lanes()
    }

    /// The registers from `first` that hold a bit for each lane.
    pub fn mask_at(&self, first: usize) -> Span {
        Span { first, count: self.target.lanes / 32 }
    }

    /// The first lane that executes, or lane 0 if none does.
    pub fn first_lane(&self) -> usize {
        lanes::first(self.exec()) % 64
    }

    pub fn fault(&self, context: &Context<'_>, fault: Fault, message: impl Into<String>) -> Box<Report> {
        context.fault(fault, self.first_lane(), message)
    }

    /// What a lane gets from `source`, which is not executing. The hardware defines that, but MLIR's shuffles do not, so
    /// for their code a thread that has missed the shuffle gives an unwritten value.
    pub fn missed_shuffle(&mut self, context: &Context<'_>, source: usize) -> Option<Word> {
        let is_thread = source < context.place().lane_count() as usize;
        (is_thread && self.setup.object.is_from_mlir && context.checks.unwritten).then(|| {
            self.source = Source::AbsentLane(context.instruction);
            Word { bits: 0, unwritten: u32::MAX.into() }
        })
    }

    /// Counts a branch, of which only some lanes have taken one side if EXEC has shrunk from `before`.
    pub fn count_branch(&self, context: &mut Context<'_>, before: Mask) {
        if let Some(counts) = context.counts() {
            counts.branches += 1;
            counts.divergent_branches += u64::from(self.exec() != 0 && before & !self.exec() != 0);
        }
    }

    /// False if the wave must go on waiting.
    pub fn try_to_pass_barrier(&mut self, context: &mut Context<'_>) -> bool {
        if let Some(ticket) = &self.ticket {
            let Some(passage) = ticket.passage() else { return false };
            context.pass(Mask::MAX, passage);
        }
        self.ticket = None;
        true
    }
}
