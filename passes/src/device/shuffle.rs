//! What `gpu.shuffle` means on both vendors, where MLIR leaves it open.
//!
//! Lanes work in segments of `width` rounded up to a power of two, so that code written for 32 lanes runs in each half
//! of a wider subgroup. Only the first `width` lanes of a segment take part. A lane that is not among them, or whose
//! source is not, keeps its own value and is told that it is not valid.

use crate::build::{Builder, IntegerTest};
use crate::mlir::{AttributeExt, Op, Value, ValueExt};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Mode {
    Xor,
    Up,
    Down,
    Index,
}

/// A `gpu.shuffle`, decoded.
pub(crate) struct Shuffle<'a> {
    pub mode: Mode,
    pub value: Value<'a>,
    pub offset: Value<'a>,
    pub width: Value<'a>,
}

/// Where one lane reads.
pub(crate) struct Route<'a> {
    pub lane: Value<'a>,
    /// The first lane of its segment.
    pub segment: Value<'a>,
    /// Whether it is among the first `width` lanes of that.
    pub takes_part: Value<'a>,
    /// The lane that it reads, which is itself unless `is_valid`.
    pub source: Value<'a>,
    pub is_valid: Value<'a>,
}

impl<'a> Shuffle<'a> {
    pub fn of(op: Op<'a>) -> Option<Self> {
        let [value, offset, width] = op.operands()[..] else { return None };
        let mode = match op.attribute("mode")?.keyword().as_str() {
            "xor" => Mode::Xor,
            "up" => Mode::Up,
            "down" => Mode::Down,
            _ => Mode::Index,
        };
        Some(Self { mode, value, offset, width })
    }

    /// The offset and the width, if both are constant, the width is a power of two, and the offset is below it.
    pub fn regular(&self) -> Option<(u32, u32)> {
        let offset = u32::try_from(self.offset.constant()?).ok()?;
        let width = u32::try_from(self.width.constant()?).ok()?;
        (width.is_power_of_two() && offset < width).then_some((offset, width))
    }

    pub fn route(&self, build: Builder<'a>) -> Route<'a> {
        let lane = build.lane_id();
        let mut within_segment = build.with_constant("arith.subi", self.width, 1);
        for shift in [1, 2, 4] {
            let shifted = build.with_constant("arith.shrui", within_segment, shift);
            within_segment = build.binary("arith.ori", within_segment, shifted);
        }
        let own = build.and(lane, within_segment);
        let wanted = match self.mode {
            Mode::Xor => build.binary("arith.xori", own, self.offset),
            Mode::Up => build.subtract(own, self.offset),
            Mode::Down => build.add(own, self.offset),
            Mode::Index => self.offset,
        };
        let takes_part = build.compare(IntegerTest::UnsignedLess, own, self.width);
        let is_valid = build.and(takes_part, build.compare(IntegerTest::UnsignedLess, wanted, self.width));
        let segment = build.binary("arith.xori", lane, own);
        Route { lane, segment, takes_part, source: build.select(is_valid, build.add(segment, wanted), lane), is_valid }
    }
}
