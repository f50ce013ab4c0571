//! What the operations that compute an integer show of its value.

use melior::ir::TypeLike;

use crate::device::MAX_BLOCK_SIZE;
use crate::mlir::{Op, Type, TypeExt, Value, ValueExt};

/// Longer chains of operations are not followed.
const DEPTH: u32 = 6;
/// No buffer has this many elements.
const MAX_SIZE: i128 = 1 << 48;

/// The least and the greatest value of an integer, read with a sign.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Range {
    pub least: i128,
    pub greatest: i128,
}

impl Range {
    fn new(least: i128, greatest: i128) -> Self {
        Self { least, greatest }
    }

    /// Every value of `bits` bits.
    pub fn of_width(bits: u32) -> Self {
        let greatest = i128::MAX >> (128 - bits.clamp(1, 128));
        Self::new(-greatest - 1, greatest)
    }

    pub fn is_within(self, other: Self) -> bool {
        other.least <= self.least && self.greatest <= other.greatest
    }

    /// The value, if there is only one.
    pub fn constant(self) -> Option<i128> {
        (self.least == self.greatest).then_some(self.least)
    }

    /// The results of an operation that is monotonic in each operand.
    fn combine(self, other: Self, operation: fn(i128, i128) -> i128) -> Self {
        let corners =
            [self.least, self.greatest].map(|left| [other.least, other.greatest].map(|it| operation(left, it)));
        let corners = corners.as_flattened().iter().copied();
        Self::new(corners.clone().min().unwrap_or(i128::MIN), corners.max().unwrap_or(i128::MAX))
    }
}

/// Finds ranges, given the width of `index`.
#[derive(Clone, Copy)]
pub(super) struct Ranges {
    pub index_bits: u32,
}

impl Ranges {
    pub fn width_of(self, ty: Type<'_>) -> u32 {
        if ty.is_index() { self.index_bits } else { ty.bit_width().unwrap_or(self.index_bits) }
    }

    pub fn of(self, value: Value<'_>) -> Range {
        self.within(value, DEPTH)
    }

    fn within(self, value: Value<'_>, depth: u32) -> Range {
        let any = Range::of_width(self.width_of(value.ty()));
        let found = match value.definition() {
            _ if depth == 0 => None,
            Some(op) => self.of_result(op, any, depth - 1),
            None => value.owner().and_then(|owner| self.of_argument(owner, value, depth - 1)),
        };
        // A result that does not fit has wrapped.
        found.filter(|range| range.is_within(any)).unwrap_or(any)
    }

    fn of_argument<'a>(self, owner: Op<'a>, argument: Value<'a>, depth: u32) -> Option<Range> {
        let position = owner.arguments().iter().position(|&other| other == argument)?;
        match (owner.name(), position) {
            ("scf.for", 0) if !owner.has("unsignedCmp") => {
                let [start, end] = [0, 1].map(|position| self.within(owner.operands()[position], depth));
                Some(Range::new(start.least, end.greatest))
            }
            ("gpu.launch", 3..6 | 9..12) => Some(Range::new(0, MAX_BLOCK_SIZE.into())),
            ("gpu.launch", _) => Some(Range::new(0, i32::MAX.into())),
            _ => None,
        }
    }

    fn of_result(self, op: Op<'_>, any: Range, depth: u32) -> Option<Range> {
        let operand = |position: usize| self.within(op.operands()[position], depth);
        let natural = |position| Some(operand(position)).filter(|range| range.least >= 0);
        Some(match op.name() {
            "arith.constant" | "index.constant" if any.is_within(Range::of_width(64)) => {
                let number = op.results()[0].constant()?.into();
                Range::new(number, number)
            }
            "gpu.thread_id" | "gpu.block_dim" | "gpu.lane_id" | "gpu.subgroup_id" | "gpu.subgroup_size" => {
                Range::new(0, MAX_BLOCK_SIZE.into())
            }
            "gpu.block_id" | "gpu.grid_dim" => Range::new(0, u32::MAX.into()),
            "gpu.global_id" => Range::new(0, i128::from(u32::MAX) * i128::from(MAX_BLOCK_SIZE)),
            "memref.dim" => Range::new(0, MAX_SIZE.min(any.greatest)),
            "arith.extsi" | "arith.index_cast" | "arith.trunci" | "index.casts" => operand(0),
            "arith.extui" | "arith.index_castui" | "index.castu" => {
                let signed = Range::of_width(self.width_of(op.operands()[0].ty()));
                natural(0).unwrap_or(Range::new(0, signed.greatest.saturating_sub(signed.least)))
            }
            "arith.addi" | "index.add" => operand(0).combine(operand(1), i128::saturating_add),
            "arith.subi" | "index.sub" => operand(0).combine(operand(1), i128::saturating_sub),
            "arith.muli" | "index.mul" => operand(0).combine(operand(1), i128::saturating_mul),
            "arith.minsi" | "index.mins" => operand(0).combine(operand(1), i128::min),
            "arith.maxsi" | "index.maxs" => operand(0).combine(operand(1), i128::max),
            "arith.select" => {
                let then = operand(1);
                let otherwise = operand(2);
                Range::new(then.least.min(otherwise.least), then.greatest.max(otherwise.greatest))
            }
            "arith.andi" | "arith.remui" | "arith.minui" => Range::new(0, natural(1)?.greatest),
            "arith.divui" | "arith.shrui" | "arith.ceildivui" => Range::new(0, natural(0)?.greatest),
            _ => return None,
        })
    }
}
