//! Runs a warp. Each lane has its own place in the code, and lanes that are at the same place run together.

use std::cmp::Reverse;
use std::hash::{Hash, Hasher};

use super::Entry;
use super::calls::{Activation, Frame};
use super::instruction::{Action, Instruction};
use super::isa::Pending;
use super::meetings::Waiter;
use super::registers::{LANES, Register, Value};
use crate::engine::{Context, Passage, Place, Progress, Subgroup, Ticket};
use crate::lanes::{self, Mask, low_bits};
use crate::{Fault, Result};

/// The instructions that a warp executes before the next has a turn.
const TURN: u64 = 4096;
/// Lanes that have run for this many instructions give way to those that have diverged from them.
const LONG_RUN: u64 = 16 * TURN;

/// Lanes that are at the same instruction, with as many calls open.
#[derive(Clone, Copy, Hash)]
pub(super) struct Path {
    pub next: u32,
    pub lanes: Mask,
    pub depth: u32,
    /// Where the registers of its function start.
    pub first_register: usize,
    /// Whether it has given way to the warp's other paths.
    pub has_yielded: bool,
}

/// What a warp does once the barrier that it waits at has opened.
pub(super) type Resume = Box<dyn FnOnce(&mut Warp<'_>, &mut Context<'_>, &Passage)>;

pub(super) struct Warp<'a> {
    pub entry: &'a Entry,
    pub code: &'a [Instruction],
    pub place: Place,
    /// The lanes that have a thread that has not ended.
    pub alive: Mask,
    paths: Vec<Path>,
    /// Lanes that wait for others of the warp.
    pub waiters: Vec<Waiter>,
    /// The barrier that the whole warp waits at, with its instruction.
    blocked: Option<(u32, Ticket, Resume)>,
    pub registers: Vec<Register>,
    /// That of the path that is running.
    pub first_register: usize,
    pub frames: [Frame; LANES],
    pub calls: [Vec<Activation>; LANES],
    pub pending: Pending,
    pub executed: u64,
    last_change_of_path: u64,
}

impl<'a> Warp<'a> {
    pub fn new(entry: &'a Entry, place: Place, context: &mut Context<'_>) -> Result<Self> {
        let function = entry.function();
        let alive = low_bits(place.lane_count());
        let blank = Register { value: Value::default(), blank: if context.checks.unwritten { Mask::MAX } else { 0 } };
        let mut warp = Self {
            entry,
            code: &entry.program.code,
            place,
            alive,
            paths: vec![Path { next: function.start, lanes: alive, depth: 0, first_register: 0, has_yielded: false }],
            waiters: Vec::new(),
            blocked: None,
            registers: vec![blank; entry.register_count],
            first_register: 0,
            frames: Default::default(),
            calls: Default::default(),
            pending: Pending::default(),
            executed: 0,
            last_change_of_path: 0,
        };
        context.instruction = function.start;
        if function.parameters_size + function.locals_size > 0 {
            for lane in lanes::each(alive) {
                warp.frames[lane] = Frame::push(context, lane, function, 0)?;
            }
        }
        Ok(warp)
    }

    /// Has `lanes` of `path` go on at `next`.
    pub fn go_on(&mut self, path: Path, lanes: Mask, next: u32) {
        match self.paths.iter_mut().find(|other| other.next == next && other.depth == path.depth) {
            _ if lanes == 0 => {}
            Some(other) => {
                other.lanes |= lanes;
                other.has_yielded &= path.has_yielded;
            }
            None => self.paths.push(Path { next, lanes, ..path }),
        }
    }

    /// Stops the whole warp until a barrier opens.
    pub fn block(&mut self, context: &Context<'_>, ticket: Ticket, resume: Resume) {
        self.blocked = Some((context.instruction, ticket, resume));
    }

    /// Takes the path that should run next: the one that is deepest in calls, and then the earliest.
    fn take_path(&mut self) -> Option<Path> {
        let willing = self.paths.iter().enumerate().filter(|(_, path)| !path.has_yielded);
        let (best, _) = willing.min_by_key(|(_, it)| (Reverse(it.depth), self.code[it.next as usize].rank, it.next))?;
        Some(self.paths.swap_remove(best))
    }

    /// Runs `path` up to the end of its basic block, or to where it meets another.
    fn follow(&mut self, context: &mut Context<'_>, mut path: Path) -> Result<()> {
        let code = self.code;
        let rank = self.code[path.next as usize].rank;
        self.first_register = path.first_register;
        loop {
            let instruction = &code[path.next as usize];
            context.instruction = path.next;
            self.executed += 1;
            let mut active = path.lanes;
            if let Some(guard) = instruction.guard {
                let condition = self.read(context, guard, path.lanes)?;
                if condition.unwritten.is_some() {
                    path.lanes = self.skip_detour(context, path, &condition)?;
                    if path.lanes == 0 {
                        return Ok(());
                    }
                }
                active = condition.truth(path.lanes);
            }
            let Action::Alone(steps) = &instruction.action else {
                return self.transfer(context, path, instruction, active);
            };
            context.count(path.lanes);
            if active != 0 {
                for step in steps {
                    step(self, context, active)?;
                }
            }
            path.next += 1;
            let may_meet = |other: &Path| other.next == path.next || code[path.next as usize].rank != rank;
            if self.paths.iter().any(may_meet) {
                self.go_on(path, path.lanes, path.next);
                return Ok(());
            }
        }
    }

    /// Executes an instruction after which the `active` lanes may not simply go on to the next.
    fn transfer(
        &mut self,
        context: &mut Context<'_>,
        mut path: Path,
        instruction: &Instruction,
        active: Mask,
    ) -> Result<()> {
        if !matches!(instruction.action, Action::Aligned(_) | Action::Exchange(_)) {
            context.count(path.lanes);
        }
        let is_conditional = instruction.guard.is_some() || matches!(instruction.action, Action::Switch(..));
        let mut has_diverged = active != 0 && active != path.lanes;
        self.go_on(path, path.lanes & !active, path.next + 1);
        match &instruction.action {
            _ if active == 0 => {}
            Action::Alone(_) | Action::Aligned(_) | Action::Exchange(_) => {
                return self.arrive(context, Path { lanes: active, ..path });
            }
            Action::Branch(target) => {
                // Every loop has a branch that goes back in the text.
                if *target <= path.next {
                    path.has_yielded = context.should_yield() || self.executed - self.last_change_of_path > LONG_RUN;
                    if path.has_yielded {
                        self.last_change_of_path = self.executed;
                    }
                }
                self.go_on(path, active, *target);
            }
            Action::Switch(index, targets) => {
                let indices = *self.read(context, *index, active)?.known(context, active, "branched on")?;
                for (index, lanes) in lanes::group_by(active, |lane| indices[lane]) {
                    let past =
                        || context.fault(Fault::Misuse, lanes::first(lanes), format!("there is no target {index}"));
                    self.go_on(path, lanes, *targets.get(index as usize).ok_or_else(past)?);
                    has_diverged |= lanes != active;
                }
            }
            Action::Call(call) => self.call(context, Path { lanes: active, ..path }, call)?,
            Action::Return => self.go_back(context, Path { lanes: active, ..path })?,
            Action::Exit => self.alive &= !active,
        }
        if is_conditional
            && !matches!(instruction.action, Action::Aligned(_) | Action::Exchange(_))
            && let Some(counts) = context.counts()
        {
            counts.branches += 1;
            counts.divergent_branches += u64::from(has_diverged);
        }
        Ok(())
    }

    /// False if the warp must go on waiting.
    fn try_to_resume(&mut self, context: &mut Context<'_>) -> bool {
        if let Some((instruction, ticket, resume)) = self.blocked.take_if(|(_, ticket, _)| ticket.passage().is_some())
            && let Some(passage) = ticket.passage()
        {
            context.instruction = instruction;
            resume(self, context, passage);
        }
        self.blocked.is_none()
    }
}

impl Subgroup for Warp<'_> {
    fn run(&mut self, context: &mut Context<'_>) -> Result<Progress> {
        if !self.try_to_resume(context) {
            return Ok(Progress::Blocked);
        }
        let end = self.executed + TURN;
        while self.executed < end && self.blocked.is_none() {
            if let Some(path) = self.take_path() {
                self.follow(context, path)?;
            } else if self.hold_meetings(context)? {
                // Some lanes were waiting for others that have ended.
            } else if !self.paths.is_empty() {
                for path in &mut self.paths {
                    path.has_yielded = false;
                }
                break;
            } else {
                return self.explain_waiters(context).map_or(Ok(Progress::Ended), Err);
            }
        }
        Ok(Progress::Ran)
    }

    fn whereabouts(&self) -> (u32, usize) {
        let path = self.paths.first().or(self.waiters.first().map(|waiter| &waiter.path));
        let (next, lanes) = path.map_or((self.entry.function().start, 1), |path| (path.next, path.lanes));
        (self.blocked.as_ref().map_or(next, |(instruction, ..)| *instruction), lanes::first(lanes))
    }

    fn fingerprint(&self, mut hasher: &mut dyn Hasher) {
        (&self.paths, &self.waiters, self.blocked.is_some()).hash(&mut hasher);
        for register in &self.registers {
            register.value.bits.hash(&mut hasher);
        }
    }
}
