//! The instructions that move a 32-bit word between the lanes of a wave, generation by generation.

use gpu_opt_objects::amd::{Chip, Dpp, TargetId};

use crate::Result;
use crate::build::Builder;
use crate::device::subgroup_size;
use crate::mlir::{Value, ValueExt};
use crate::pipeline::PassOptions;

// DPP controls. A row is 16 lanes.
pub(super) const ROW_MIRROR: u32 = 0x140;
pub(super) const ROW_HALF_MIRROR: u32 = 0x141;
pub(super) const ROW_BROADCAST_15: u32 = 0x142;
pub(super) const ROW_BROADCAST_31: u32 = 0x143;
const ROW_ROTATE_RIGHT: u32 = 0x120;
const ROW_XOR: u32 = 0x160;

/// A wave of one size on one chip.
#[derive(Clone, Copy)]
pub(super) struct Wave {
    pub chip: Chip,
    pub size: u32,
}

impl Wave {
    pub fn from_options(options: &PassOptions) -> Result<Self> {
        let chip = options.require::<TargetId>("chip")?.chip;
        let size = if options.text("subgroup-size").is_some() { subgroup_size(options)? } else { chip.wave_sizes()[0] };
        if !chip.wave_sizes().contains(&size) {
            return Err(options.invalid("subgroup-size", format!("{chip} has no such wave size")));
        }
        Ok(Self { chip, size })
    }

    pub fn has_dpp(self) -> bool {
        self.chip.dpp().is_some()
    }

    /// Whether a permute reaches only the 32 lanes of the reader's own half of the wave.
    pub fn permutes_within_halves(self) -> bool {
        self.chip.permute_reach(self.size) < self.size
    }

    /// Whether every lane can read the lane of its choice in the other half.
    pub fn can_cross_halves(self) -> bool {
        self.has_dpp() && (!self.permutes_within_halves() || self.chip.has_permlane64())
    }

    /// The word of lane `self ^ distance`, for a distance below 32.
    pub fn xor<'a>(self, build: Builder<'a>, word: Value<'a>, distance: u32) -> Value<'a> {
        match (distance, self.chip.dpp()) {
            (..4, Some(_)) => dpp(build, word, (0..4).map(|lane| (lane ^ distance) << (2 * lane)).sum()),
            (..16, Some(Dpp::RowExchanges)) => dpp(build, word, ROW_XOR | distance),
            (8, Some(_)) => dpp(build, word, ROW_ROTATE_RIGHT | 8),
            (16, Some(Dpp::RowExchanges)) => {
                let low = build.i32(0x7654_3210_u32);
                let high = build.i32(0xfedc_ba98_u32);
                let no = build.boolean(false);
                call(build, "permlanex16", &[word, word, low, high, no, no])
            }
            _ => call(build, "ds.swizzle", &[word, build.i32(distance << 10 | 0x1f)]),
        }
    }

    /// The word of lane `self ^ 32`, within a whole-wave computation. Needs [`Self::can_cross_halves`].
    /// Before gfx11 only the active lanes get theirs.
    pub fn other_half<'a>(self, build: Builder<'a>, word: Value<'a>) -> Value<'a> {
        if self.chip.has_permlane64() {
            return call(build, "permlane64", &[word]);
        }
        // LLVM may keep a lane's number in one register for use in and out of whole-wave mode, and then count it up
        // twice. So the number is computed outside, and brought in as any other value is.
        let source = build.with_constant("arith.xori", build.lane_id(), 32);
        permute(build, word, enter_whole_wave(build, source, build.i32(0)))
    }
}

/// The intrinsic `llvm.amdgcn.NAME`, whose result has the type of its first argument.
fn call<'a>(build: Builder<'a>, name: &str, arguments: &[Value<'a>]) -> Value<'a> {
    build.intrinsic(&format!("amdgcn.{name}"), arguments, arguments[0].ty())
}

pub(super) fn read_first_lane<'a>(build: Builder<'a>, word: Value<'a>) -> Value<'a> {
    call(build, "readfirstlane", &[word])
}

pub(super) fn read_lane<'a>(build: Builder<'a>, word: Value<'a>, lane: Value<'a>) -> Value<'a> {
    call(build, "readlane", &[word, lane])
}

/// The word of the lane that each lane names in `source`.
pub(super) fn permute<'a>(build: Builder<'a>, word: Value<'a>, source: Value<'a>) -> Value<'a> {
    call(build, "ds.bpermute", &[build.with_constant("arith.shli", source, 2), word])
}

/// Starts a computation in which the inactive lanes take part, each with `inactive` as its word.
pub(super) fn enter_whole_wave<'a>(build: Builder<'a>, word: Value<'a>, inactive: Value<'a>) -> Value<'a> {
    call(build, "set.inactive", &[word, inactive])
}

pub(super) fn leave_whole_wave<'a>(build: Builder<'a>, word: Value<'a>) -> Value<'a> {
    call(build, "strict.wwm", &[word])
}

const ALL_ROWS: u32 = 0xf;
const ALL_BANKS: u32 = 0xf;

/// A DPP move in which a lane with no source gets zero.
pub(super) fn dpp<'a>(build: Builder<'a>, word: Value<'a>, control: u32) -> Value<'a> {
    let [zero, control, rows, banks] = [0, control, ALL_ROWS, ALL_BANKS].map(|constant| build.i32(constant));
    call(build, "update.dpp", &[zero, word, control, rows, banks, build.boolean(true)])
}
