//! Branches on unwritten values that only choose how a value is computed, as those in a math library's routines do.
//!
//! Such a branch is no fault, any more than arithmetic on an unwritten value is. The lanes that meet one skip to where
//! its two ways join, and whatever either way could have written counts as unwritten.

use std::collections::{BTreeSet, HashSet};

use super::Program;
use super::instruction::Action;
use super::registers::{Input, Name, Value};
use super::syntax;
use super::warp::{Path, Warp};
use crate::Result;
use crate::engine::Context;
use crate::lanes::{self, Mask};
use crate::memory::window;
use crate::stats::Class;
use crate::unwritten::Word;

/// The most instructions that are looked through, and the most calls within one another.
const MAX_LENGTH: usize = 4096;
const MAX_DEPTH: usize = 4;

/// What an instruction can change, besides where its thread goes next.
pub(super) enum Effect {
    Registers(Box<[Name]>),
    Stack,
    /// What other threads or the host can see.
    Outward,
}

impl Effect {
    pub fn of(instruction: &syntax::Instruction<'_>, class: Class, outputs: Vec<Name>) -> Self {
        let is_on_stack = instruction.modifiers.iter().any(|it| *it == "local" || it.starts_with("param"));
        match (instruction.opcode, class) {
            ("st", _) if is_on_stack => Self::Stack,
            ("ld" | "bra" | "brx" | "call" | "ret", _)
            | (_, Class::Integer | Class::Float | Class::Conversion | Class::Move) => Self::Registers(outputs.into()),
            _ => Self::Outward,
        }
    }
}

/// The code between a branch and the one instruction at which all its ways join.
struct Detour {
    end: u32,
    registers: Vec<Name>,
    writes_stack: bool,
}

impl Program {
    /// `None` if it has an outward effect, or its ways do not join.
    fn detour_from(&self, branch: u32) -> Option<Detour> {
        let mut detour = Detour { end: branch, registers: Vec::new(), writes_stack: false };
        let mut seen = HashSet::new();
        // The earliest in the control flow is taken first, so that the ways are found to join as soon as they do.
        let mut frontier = BTreeSet::from([(0, branch)]);
        while seen.is_empty() || frontier.len() > 1 {
            let (_, number) = frontier.pop_first().filter(|_| seen.len() < MAX_LENGTH)?;
            seen.insert(number);
            let instruction = &self.code[number as usize];
            match &instruction.effect {
                Effect::Registers(registers) => detour.registers.extend(registers),
                Effect::Stack => detour.writes_stack = true,
                Effect::Outward => return None,
            }
            let mut successors = match &instruction.action {
                Action::Alone(_) if instruction.class != Class::Control => vec![number + 1],
                Action::Branch(target) => vec![*target],
                Action::Switch(_, targets) => targets.clone(),
                Action::Call(call) if self.only_computes(call.callee, 0) => {
                    detour.writes_stack = true;
                    vec![number + 1]
                }
                _ => return None,
            };
            if instruction.guard.is_some() {
                successors.push(number + 1);
            }
            let unseen = successors.into_iter().filter(|next| !seen.contains(next));
            frontier.extend(unseen.map(|next| (self.code[next as usize].rank, next)));
        }
        detour.end = frontier.first()?.1;
        Some(detour)
    }

    /// Whether a function has no outward effect.
    fn only_computes(&self, callee: Input, depth: usize) -> bool {
        let Input::Constant(address) = callee else { return false };
        let number = address.wrapping_sub(window::CODE) as usize;
        let Some(function) = self.functions.get(number).filter(|_| depth < MAX_DEPTH) else { return false };
        let end = self.functions.get(number + 1).map_or(self.code.len(), |next| next.start as usize);
        let code = &self.code[function.start as usize..end];
        code.len() <= MAX_LENGTH
            && code.iter().all(|instruction| match (&instruction.effect, &instruction.action) {
                (Effect::Outward, _) => false,
                (_, Action::Call(call)) => self.only_computes(call.callee, depth + 1),
                // A call of one of the driver's functions is a step.
                (_, Action::Alone(_)) => instruction.class != Class::Control,
                _ => true,
            })
    }
}

impl Warp<'_> {
    /// Sends the lanes of `path` in which `condition` is unwritten past the detour that starts at its instruction, and
    /// returns the other lanes. It is a fault if there is no such detour.
    #[cold]
    pub fn skip_detour(&mut self, context: &mut Context<'_>, path: Path, condition: &Value) -> Result<Mask> {
        let lanes = lanes::select(path.lanes, |lane| condition.word(lane).unwritten != 0);
        if lanes == 0 {
            return Ok(path.lanes);
        }
        let source = condition.source().unwrap_or_default();
        let Some(detour) = self.entry.program.detour_from(path.next) else {
            return Err(context.unwritten(lanes::first(lanes), "branched on", source));
        };
        let mut unknown = Value::default();
        for lane in lanes::each(lanes) {
            unknown.set(lane, Word::computed(0, true), source);
            if detour.writes_stack {
                context.forget_stack(lane);
            }
        }
        for register in detour.registers {
            self.write(Some(register), &unknown, lanes);
        }
        self.go_on(path, lanes, detour.end);
        Ok(path.lanes & !lanes)
    }
}
