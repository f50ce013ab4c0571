//! Hands out an instruction's operands and modifiers. One that is left over means that it is not modelled.

use super::registers::Span;
use super::syntax::{Operand, Statement, Term, number};
use super::target::Target;
use super::wave::Wave;
use crate::Result;
use crate::engine::Context;

/// What an instruction does.
pub(super) type Step = Box<dyn Fn(&mut Wave<'_>, &mut Context<'_>) -> Result<()> + Send + Sync>;

/// Boxes a step, as what a family's `decode` returns.
pub(super) fn step(
    act: impl Fn(&mut Wave<'_>, &mut Context<'_>) -> Result<()> + Send + Sync + 'static,
) -> Option<Step> {
    Some(Box::new(act))
}

/// What an instruction's text does not say about it.
#[derive(Clone, Copy)]
pub(super) struct Surroundings {
    pub target: Target,
    /// Its first four bytes.
    pub encoding: u32,
    /// The address of the next instruction.
    pub next_address: u64,
    /// Whether a compare-and-swap soon follows. LLVM opens such a loop with a plain load, whose value is a first guess.
    pub precedes_swap: bool,
    /// Whether anything in the object accesses global memory atomically.
    pub has_atomics: bool,
}

pub(super) struct Decoder<'a> {
    pub mnemonic: &'a str,
    pub target: Target,
    pub around: Surroundings,
    operands: std::vec::IntoIter<Operand>,
    modifiers: Vec<(&'a str, &'a str)>,
}

impl<'a> Decoder<'a> {
    pub fn new(text: &'a str, around: Surroundings) -> Self {
        let Statement { mnemonic, operands, modifiers } = Statement::parse(text);
        Self { mnemonic, target: around.target, around, operands: operands.into_iter(), modifiers }
    }

    pub fn is_used_up(&self) -> bool {
        self.operands_left() == 0 && self.modifiers.is_empty()
    }

    pub fn operands_left(&self) -> usize {
        self.operands.len()
    }

    pub fn operand(&mut self) -> Option<Operand> {
        self.operands.next()
    }

    pub fn term(&mut self) -> Option<Term> {
        Some(self.operand()?.term)
    }

    pub fn scalar(&mut self) -> Option<Span> {
        if let Term::Scalar(span) = self.term()? { Some(span) } else { None }
    }

    pub fn vector(&mut self) -> Option<Span> {
        if let Term::Vector(span) = self.term()? { Some(span) } else { None }
    }

    /// The low 16 bits of the encoding, which are the whole operand of many scalar instructions.
    pub fn short_immediate(&mut self) -> u16 {
        self.ignore_the_rest();
        self.around.encoding as u16
    }

    pub fn modifier(&mut self, name: &str) -> Option<&'a str> {
        let position = self.modifiers.iter().position(|(own, _)| *own == name)?;
        Some(self.modifiers.remove(position).1)
    }

    pub fn flag(&mut self, name: &str) -> bool {
        self.modifier(name).is_some()
    }

    pub fn number(&mut self, name: &str) -> Option<i64> {
        number(self.modifier(name)?)
    }

    /// A modifier such as `op_sel:[0,1]`.
    pub fn list(&mut self, name: &str) -> Option<Vec<usize>> {
        self.modifier(name)?.trim_matches(['[', ']']).split(',').map(|item| item.parse().ok()).collect()
    }

    /// Such a list as a mask, with the first item as bit 0.
    pub fn switches(&mut self, name: &str) -> Option<u32> {
        Some(self.list(name)?.iter().rev().fold(0, |mask, &item| mask << 1 | u32::from(item != 0)))
    }

    pub fn ignore_the_rest(&mut self) {
        (self.operands, self.modifiers) = Default::default();
    }
}
