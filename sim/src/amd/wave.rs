//! Runs a wave. All its lanes are at one instruction, and EXEC says which of them execute it.

use std::hash::{Hash, Hasher};

use super::entry::Entry;
use super::operation::Mode;
use super::registers::{EXEC, SCALARS, ScalarRegister, Span, Value, VectorRegister};
use super::target::Target;
use super::waits::Waits;
use crate::engine::{Context, Progress, Source, Subgroup, Ticket};
use crate::float::{Format, Round};
use crate::lanes::{self, Mask};
use crate::unwritten::Word;
use crate::{Fault, Report, Result};

/// The instructions that a wave executes before the next has a turn.
const TURN: u32 = 4096;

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

pub(super) struct Wave<'a> {
    pub entry: &'a Entry,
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
    pub fn new(entry: &'a Entry, context: &Context<'_>) -> Self {
        Self {
            entry,
            target: entry.program.target,
            next: entry.start,
            status: Status::Running,
            scalars: [ScalarRegister::new(context.checks.unwritten); SCALARS],
            vectors: vec![VectorRegister::new(context.checks.unwritten); entry.vectors + entry.accumulators],
            mode: entry.mode,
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
        (is_thread && self.entry.object.is_from_mlir && context.checks.unwritten).then(|| {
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
    fn try_to_pass_barrier(&mut self, context: &mut Context<'_>) -> bool {
        if let Some(ticket) = &self.ticket {
            let Some(passage) = ticket.passage() else { return false };
            context.pass(Mask::MAX, passage);
        }
        self.ticket = None;
        true
    }
}

impl Subgroup for Wave<'_> {
    fn run(&mut self, context: &mut Context<'_>) -> Result<Progress> {
        if self.status == Status::AtBarrier && !self.try_to_pass_barrier(context) {
            return Ok(Progress::Blocked);
        }
        self.status = Status::Running;
        let code = &self.entry.program.code;
        for _ in 0..TURN {
            context.instruction = self.next;
            context.count(self.exec());
            self.next += 1;
            self.executed += 1;
            (code[context.instruction as usize].step)(self, context)?;
            if self.status != Status::Running {
                break;
            }
        }
        Ok(if self.status == Status::Ended { Progress::Ended } else { Progress::Ran })
    }

    fn whereabouts(&self) -> (u32, usize) {
        (self.next - u32::from(self.status == Status::AtBarrier), self.first_lane())
    }

    fn fingerprint(&self, mut hasher: &mut dyn Hasher) {
        (self.next, self.status, self.scalars.map(|register| register.bits)).hash(&mut hasher);
        for register in &self.vectors {
            register.bits.hash(&mut hasher);
        }
    }
}
