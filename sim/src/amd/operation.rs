//! What an arithmetic instruction computes for one lane, apart from where its operands are.

use super::registers::{Lanes, Value};
use super::types::{FLAG, Type};
use crate::float::Round;
use crate::lanes::{self, Mask, low_bits};
use crate::unwritten::{MAX_OPERANDS, Word, spread};

/// What an operation takes from the wave's mode and from its own modifiers.
#[derive(Clone, Copy)]
pub(super) struct Mode {
    pub round: Round,
    /// Whether a signalling NaN makes a minimum or a maximum a NaN.
    pub is_ieee: bool,
    /// Whether an integer result is clamped, and does not wrap.
    pub saturates: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Denormals {
    ByMode,
    Flushed,
    Kept,
}

/// An instruction's second result: a carry, or SCC.
pub(super) enum Flag {
    NotZero,
    Computed(Box<Operation>),
}

pub(super) struct Operation {
    pub result: Type,
    /// Where the instruction has fewer operands, a flag is VCC or SCC, and anything else is the destination.
    pub sources: Vec<Type>,
    pub flag: Option<Flag>,
    pub denormals: Denormals,
    compute: Box<dyn Compute>,
}

trait Compute: Send + Sync {
    fn one(&self, operands: &[u64], mode: Mode) -> u64;
    fn each(&self, operands: &[Value], lanes: Mask, mode: Mode, results: &mut Lanes);
}

struct Row<F, const N: usize>(F);

impl<F: Fn([u64; N], Mode) -> u64 + Send + Sync, const N: usize> Compute for Row<F, N> {
    fn one(&self, operands: &[u64], mode: Mode) -> u64 {
        self.0(std::array::from_fn(|number| operands[number]), mode)
    }

    fn each(&self, operands: &[Value], lanes: Mask, mode: Mode, results: &mut Lanes) {
        let operands = &operands[..N];
        for lane in lanes::each(lanes) {
            results[lane] = self.0(std::array::from_fn(|number| operands[number].bits[lane]), mode);
        }
    }
}

impl Operation {
    /// Each operand has only its type's bits. The result may have more.
    pub fn new<const N: usize>(
        result: Type,
        sources: [Type; N],
        compute: impl Fn([u64; N], Mode) -> u64 + Send + Sync + 'static,
    ) -> Self {
        let compute = Box::new(Row::<_, N>(compute));
        Self { result, sources: sources.into(), flag: None, denormals: Denormals::ByMode, compute }
    }

    /// One on bits, which no mode changes.
    pub fn bits<const N: usize>(
        result: Type,
        sources: [Type; N],
        compute: impl Fn([u64; N]) -> u64 + Send + Sync + 'static,
    ) -> Self {
        Self::new(result, sources, move |operands, _| compute(operands))
    }

    /// One on whole numbers, whose exact result is then wrapped or clamped.
    pub fn integer<const N: usize>(
        result: Type,
        sources: [Type; N],
        compute: impl Fn([i128; N]) -> i128 + Send + Sync + 'static,
    ) -> Self {
        Self::new(result, sources, move |operands, mode| {
            let exact = compute(std::array::from_fn(|number| sources[number].integer(operands[number])));
            if mode.saturates { result.saturate(exact) } else { exact as u64 }
        })
    }

    /// The same, with a flag that says whether the exact result does not fit.
    pub fn overflowing<const N: usize>(
        result: Type,
        sources: [Type; N],
        compute: impl Fn([i128; N]) -> i128 + Copy + Send + Sync + 'static,
    ) -> Self {
        let overflows = move |operands| {
            let exact = compute(operands);
            (result.integer(exact as u64) != exact).into()
        };
        Self::integer(result, sources, compute).with_flag(Self::integer(FLAG, sources, overflows))
    }

    pub fn with_flag(self, flag: Self) -> Self {
        Self { flag: Some(Flag::Computed(Box::new(flag))), ..self }
    }

    pub fn flagging_not_zero(self) -> Self {
        Self { flag: Some(Flag::NotZero), ..self }
    }

    pub fn with_denormals(self, denormals: Denormals) -> Self {
        Self { denormals, ..self }
    }

    pub fn apply(&self, operands: &[Word], mode: Mode) -> Word {
        let width = low_bits(self.result.bits);
        let compute = |bits: &[u64]| self.compute.one(bits, mode) & width;
        let mut bits = [0; MAX_OPERANDS];
        for (bits, operand) in bits.iter_mut().zip(operands) {
            *bits = operand.bits;
        }
        let is_written = operands.iter().all(|operand| operand.unwritten == 0);
        Word { bits: compute(&bits), unwritten: if is_written { 0 } else { spread(operands, &compute) } }
    }

    /// Only `lanes` of `result` mean anything afterwards.
    #[inline]
    pub fn apply_to_lanes(&self, operands: &[Value], lanes: Mask, mode: Mode, result: &mut Value) {
        result.unwritten = None;
        if operands.iter().all(|operand| operand.unwritten.is_none()) {
            return self.compute.each(operands, lanes, mode, &mut result.bits);
        }
        let mut words = [Word::default(); MAX_OPERANDS];
        for lane in lanes::each(lanes) {
            for (word, operand) in words.iter_mut().zip(operands) {
                *word = operand.word(lane);
            }
            result.set(lane, self.apply(&words[..operands.len()], mode));
        }
    }
}
