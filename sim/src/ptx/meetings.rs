//! Lanes that wait for others of their warp: at a shuffle, a vote, a barrier or a matrix instruction.

use super::instruction::{Action, Exchange};
use super::registers::{ALL, Value};
use super::warp::{Path, Warp};
use crate::engine::{Context, Source};
use crate::lanes::{self, Mask, low_bits};
use crate::{Fault, Report, Result};

#[derive(Clone, Copy, Hash)]
pub(super) struct Waiter {
    pub path: Path,
    /// The lanes that it waits for, with its own.
    members: Mask,
}

impl<'a> Warp<'a> {
    fn exchange_at(&self, waiter: &Waiter) -> Option<&'a Exchange> {
        if let Action::Exchange(exchange) = &self.code[waiter.path.next as usize].action {
            Some(exchange)
        } else {
            None
        }
    }

    /// Has `path` wait at its instruction, which is executed as soon as all that it needs are there.
    pub fn arrive(&mut self, context: &mut Context<'_>, path: Path) -> Result<()> {
        let mut groups = vec![(ALL, path.lanes)];
        if let Some(members) = self.exchange_at(&Waiter { path, members: ALL }).and_then(|exchange| exchange.members) {
            let masks = self.control(context, members, path.lanes)?;
            groups = lanes::group_by(path.lanes, |lane| masks[lane] & ALL);
        }
        for (members, lanes) in groups {
            if lanes & !members != 0 {
                let why = format!("this thread's lane is not in the member mask that it gives, {members:#010x}");
                return Err(context.fault(Fault::Divergence, lanes::first(lanes & !members), why));
            }
            self.waiters.push(Waiter { path: Path { lanes, ..path }, members });
        }
        self.hold_meetings(context).map(drop)
    }

    fn are_together(&self, a: &Waiter, b: &Waiter) -> bool {
        let are_spelled_alike =
            self.exchange_at(a).zip(self.exchange_at(b)).is_some_and(|(a, b)| a.spelling == b.spelling);
        a.members == b.members && (a.path.next == b.path.next || are_spelled_alike)
    }

    /// The lanes that wait along with `waiter`.
    fn present(&self, waiter: &Waiter) -> Mask {
        self.waiters
            .iter()
            .filter(|other| self.are_together(waiter, other))
            .fold(0, |all, other| all | other.path.lanes)
    }

    /// Executes each instruction whose lanes are all there, or have ended. False if there is none.
    pub fn hold_meetings(&mut self, context: &mut Context<'_>) -> Result<bool> {
        let mut has_held = false;
        while let Some(&leader) = self.waiters.iter().find(|it| it.members & self.alive == self.present(it)) {
            let (party, others): (Vec<_>, _) = self.waiters.iter().partition(|other| self.are_together(&leader, other));
            self.waiters = others;
            self.meet(context, &party)?;
            for Waiter { path, .. } in party {
                self.go_on(path, path.lanes, path.next + 1);
            }
            has_held = true;
        }
        Ok(has_held)
    }

    fn meet(&mut self, context: &mut Context<'_>, party: &[Waiter]) -> Result<()> {
        let leader = &party[0];
        let code = self.code;
        let lanes = leader.members & self.alive;
        context.instruction = leader.path.next;
        self.first_register = leader.path.first_register;
        context.count(lanes);
        let Some(exchange) = self.exchange_at(leader) else {
            let Action::Aligned(steps) = &code[leader.path.next as usize].action else { return Ok(()) };
            return steps.iter().try_for_each(|step| step(self, context, lanes));
        };
        let ended = leader.members & low_bits(self.place.lane_count()) & !self.alive;
        if ended != 0 && exchange.members.is_some() && self.entry.program.is_from_mlir {
            return Err(self.missed_by(context, leader, lanes::first(ended)));
        }

        let mut inputs = self.read_all(context, &exchange.inputs, leader.path.lanes)?;
        for other in &party[1..] {
            self.first_register = other.path.first_register;
            let own = self.exchange_at(other).map_or(&[][..], |exchange| &exchange.inputs);
            for (input, value) in inputs.iter_mut().zip(self.read_all(context, own, other.path.lanes)?) {
                merge(input, &value, other.path.lanes);
            }
        }
        let results = (exchange.act)(self, context, lanes, &inputs)?;
        for waiter in party {
            self.first_register = waiter.path.first_register;
            self.write_all(self.exchange_at(waiter).map_or(&[], |it| &it.outputs), &results, waiter.path.lanes);
        }
        Ok(())
    }

    /// The report for lanes that still wait when no other lane can run.
    pub fn explain_waiters(&self, context: &mut Context<'_>) -> Option<Box<Report>> {
        let waiter = self.waiters.first()?;
        context.instruction = waiter.path.next;
        Some(self.missed_by(context, waiter, lanes::first(waiter.members & self.alive & !self.present(waiter))))
    }

    fn missed_by(&self, context: &Context<'_>, waiter: &Waiter, absent: usize) -> Box<Report> {
        let what = match self.code[waiter.path.next as usize].class {
            crate::stats::Class::Synchronization => "barrier",
            crate::stats::Class::Subgroup => "shuffle or vote",
            _ => "matrix instruction",
        };
        let why = format!("only some of the threads that this {what} waits for reach it");
        let report = context.fault(Fault::Divergence, lanes::first(waiter.path.lanes), why);
        let thread = self.place.describe(absent);
        match self.waiters.iter().find(|other| other.path.lanes >> absent & 1 != 0) {
            Some(other) if other.path.next == waiter.path.next => {
                report.note(format!("{thread} gives another member mask"))
            }
            Some(other) => {
                report.note_at(Some(context.position_of(other.path.next)), format!("{thread} waits here instead"))
            }
            None => report.note(format!("{thread} has ended without reaching it")),
        }
    }
}

fn merge(whole: &mut Value, part: &Value, lanes: Mask) {
    for lane in lanes::each(lanes) {
        whole.set(lane, part.word(lane), part.source().unwrap_or(Source::Nowhere));
    }
}
