//! The instructions that move a 32-bit word between the lanes of a wave, generation by generation.

use gpu_opt_objects::amd::{Chip, TargetId};

use crate::Result;
use crate::device::subgroup_size;
use crate::mlir::Code;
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

    pub fn generation(self) -> u32 {
        self.chip.version().0
    }

    pub fn has_dpp(self) -> bool {
        self.generation() >= 8
    }

    /// Whether a permute reaches only the 32 lanes of the reader's own half of the wave.
    pub fn permutes_within_halves(self) -> bool {
        self.size == 64 && matches!(self.generation(), 10 | 11)
    }

    /// Whether every lane can read the lane of its choice in the other half.
    pub fn can_cross_halves(self) -> bool {
        self.has_dpp() && !(self.permutes_within_halves() && self.generation() == 10)
    }

    /// The word of lane `self ^ distance`, for a distance below 32.
    pub fn xor(self, code: &mut Code<'_>, word: &str, distance: u32) -> String {
        match (distance, self.generation()) {
            (..4, 8..) => dpp(code, word, (0..4).map(|lane| (lane ^ distance) << (2 * lane)).sum()),
            (..16, 10..) => dpp(code, word, ROW_XOR | distance),
            (8, 8..) => dpp(code, word, ROW_ROTATE_RIGHT | 8),
            (16, 10..) => {
                let (low, high, no) =
                    (code.i32(0x7654_3210_u32), code.i32(0xfedc_ba98_u32), code.value("arith.constant false"));
                let arguments = [(word, "i32"), (word, "i32"), (&low, "i32"), (&high, "i32"), (&no, "i1"), (&no, "i1")];
                code.intrinsic("amdgcn.permlanex16", &arguments, "i32")
            }
            _ => {
                let pattern = code.i32(distance << 10 | 0x1f);
                code.intrinsic("amdgcn.ds.swizzle", &[(word, "i32"), (&pattern, "i32")], "i32")
            }
        }
    }

    /// The word of lane `self ^ 32`. Needs [`Self::can_cross_halves`].
    pub fn other_half(self, code: &mut Code<'_>, word: &str) -> String {
        if self.generation() >= 11 {
            return unary(code, "amdgcn.permlane64", word);
        }
        let lane = lane_id(code);
        let source = code.i32_with("xori", &lane, 32);
        permute(code, word, &source)
    }
}

pub(super) fn lane_id(code: &mut Code<'_>) -> String {
    let lane = code.value("gpu.lane_id");
    code.value(format!("arith.index_castui {lane} : index to i32"))
}

pub(super) fn unary(code: &mut Code<'_>, intrinsic: &str, word: &str) -> String {
    code.intrinsic(intrinsic, &[(word, "i32")], "i32")
}

pub(super) fn read_lane(code: &mut Code<'_>, word: &str, lane: &str) -> String {
    code.intrinsic("amdgcn.readlane", &[(word, "i32"), (lane, "i32")], "i32")
}

/// The word of the lane that each lane names in `source`.
pub(super) fn permute(code: &mut Code<'_>, word: &str, source: &str) -> String {
    let address = code.i32_with("shli", source, 2);
    code.intrinsic("amdgcn.ds.bpermute", &[(&address, "i32"), (word, "i32")], "i32")
}

/// Starts a computation in which the inactive lanes take part, each with `inactive` as its word.
pub(super) fn enter_whole_wave(code: &mut Code<'_>, word: &str, inactive: &str) -> String {
    code.intrinsic("amdgcn.set.inactive", &[(word, "i32"), (inactive, "i32")], "i32")
}

pub(super) fn leave_whole_wave(code: &mut Code<'_>, word: &str) -> String {
    unary(code, "amdgcn.strict.wwm", word)
}

pub(super) fn dpp(code: &mut Code<'_>, word: &str, control: u32) -> String {
    let zero = code.i32(0);
    dpp_move(code, &zero, word, control, 0xf, true)
}

/// A DPP move into only the rows in the mask `rows`; the others get `other`.
pub(super) fn dpp_into_rows(code: &mut Code<'_>, word: &str, other: &str, control: u32, rows: u32) -> String {
    dpp_move(code, other, word, control, rows, false)
}

fn dpp_move(code: &mut Code<'_>, old: &str, word: &str, control: u32, rows: u32, zero_if_invalid: bool) -> String {
    let (control, rows, banks) = (code.i32(control), code.i32(rows), code.i32(0xf));
    let bound = code.value(format!("arith.constant {zero_if_invalid}"));
    let arguments = [(old, "i32"), (word, "i32"), (&control, "i32"), (&rows, "i32"), (&banks, "i32"), (&bound, "i1")];
    code.intrinsic("amdgcn.update.dpp", &arguments, "i32")
}
