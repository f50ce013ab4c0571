//! The 64-byte kernel descriptor, which is what the hardware and the loader go by.

use super::Chip;
use crate::bytes::Span;
use crate::{Error, Kernel};

pub(crate) const SIZE: u64 = 64;

/// The contents of a kernel's `NAME.kd` symbol.
pub(crate) struct Descriptor {
    group_segment_fixed_size: u32,
    private_segment_fixed_size: u32,
    kernarg_size: u32,
    compute_pgm_rsrc1: u32,
    kernel_code_properties: u16,
}

impl Descriptor {
    pub fn read(bytes: Span<'_>) -> Result<Self, Error> {
        Ok(Self {
            group_segment_fixed_size: bytes.u32(0)?,
            private_segment_fixed_size: bytes.u32(4)?,
            kernarg_size: bytes.u32(8)?,
            compute_pgm_rsrc1: bytes.u32(48)?,
            kernel_code_properties: bytes.u16(56)?,
        })
    }

    /// What the descriptor alone says about its kernel. The register count is an upper bound.
    pub fn to_kernel(&self, name: &str, chip: Chip) -> Kernel {
        let wave_size = if self.kernel_code_properties & 1 << 10 != 0 { 32 } else { 64 };
        Kernel {
            group_segment_fixed_size: Some(self.group_segment_fixed_size.into()),
            private_segment_fixed_size: Some(self.private_segment_fixed_size.into()),
            kernarg_segment_size: Some(self.kernarg_size.into()),
            wavefront_size: Some(wave_size.into()),
            vgpr_count: Some(u64::from((self.compute_pgm_rsrc1 & 63) + 1) * chip.vgpr_encoding_granule(wave_size)),
            ..Kernel::new(name)
        }
    }
}
