//! What differs between the chips that are modelled.

use gpu_opt_objects::amd::Chip;

use crate::lanes::{Mask, low_bits};

/// Whether the simulator runs the code of `chip`.
pub fn models_amd_chip(chip: Chip) -> bool {
    !chip.is_generic()
        && matches!(chip.version(), (9, 0, 10) | (9, 4, 2) | (9, 5, _) | (10, 3, _) | (11, ..) | (12, 0, _))
}

#[derive(Clone, Copy)]
pub(super) struct Target {
    pub chip: Chip,
    /// 9 for CDNA, and 10 to 12 for RDNA.
    pub major: u32,
    pub lanes: usize,
}

impl Target {
    pub fn new(chip: Chip, lanes: usize) -> Self {
        Self { chip, major: chip.version().0, lanes }
    }

    pub fn all_lanes(self) -> Mask {
        low_bits(self.lanes as u32)
    }

    /// Whether a thread's three coordinates arrive in one register.
    pub fn packs_thread_ids(self) -> bool {
        self.major != 10
    }

    /// Whether its 8-bit floats are the FNUZ ones, with no infinity and no negative zero.
    pub fn has_fnuz_floats(self) -> bool {
        self.chip.has_fnuz_floats()
    }

    /// Whether an atomic store to global memory is encoded as any other store is.
    pub fn hides_atomic_stores(self) -> bool {
        matches!(self.chip.version(), (9, 0, _) | (10 | 11, ..))
    }

    /// The lanes among which `ds_permute` and `ds_bpermute` move values.
    pub fn permute_reach(self) -> usize {
        if matches!(self.major, 10 | 11) { 32 } else { self.lanes }
    }

    /// The features with which LLVM's disassembler reads its code.
    pub fn features(self) -> String {
        format!("+wavefrontsize{}{}", self.lanes, if self.major >= 11 { ",+real-true16" } else { "" })
    }
}
