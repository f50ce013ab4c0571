//! The one table of facts about AMD's chips.

use std::fmt;
use std::str::FromStr;

use super::design::*;
use crate::Error;

#[derive(Debug, PartialEq, Eq, Hash)]
struct Facts {
    name: &'static str,
    /// The low byte of the ELF header's flags.
    mach: u8,
    version: (u32, u32, u32),
    design: &'static Design,
    traits: u8,
    /// The generic chip whose code this one also runs.
    family: &'static str,
}

const XNACK: u8 = 1;
const SRAMECC: u8 = 2;

const fn chip(
    name: &'static str,
    mach: u8,
    version: (u32, u32, u32),
    design: &'static Design,
    traits: u8,
    family: &'static str,
) -> Facts {
    Facts { name, mach, version, design, traits, family }
}

// A generic chip has the version that ROCm's device libraries give it.
static CHIPS: &[Facts] = &[
    chip("gfx600", 0x20, (6, 0, 0), &GFX6, 0, ""),
    chip("gfx601", 0x21, (6, 0, 1), &GFX6, 0, ""),
    chip("gfx602", 0x3a, (6, 0, 2), &GFX6, 0, ""),
    chip("gfx700", 0x22, (7, 0, 0), &GFX7, 0, ""),
    chip("gfx701", 0x23, (7, 0, 1), &GFX7, 0, ""),
    chip("gfx702", 0x24, (7, 0, 2), &GFX7, 0, ""),
    chip("gfx703", 0x25, (7, 0, 3), &GFX7, 0, ""),
    chip("gfx704", 0x26, (7, 0, 4), &GFX7, 0, ""),
    chip("gfx705", 0x3b, (7, 0, 5), &GFX7, 0, ""),
    chip("gfx801", 0x28, (8, 0, 1), &GCN3, XNACK, ""),
    chip("gfx802", 0x29, (8, 0, 2), &GCN3, 0, ""),
    chip("gfx803", 0x2a, (8, 0, 3), &GCN3, 0, ""),
    chip("gfx805", 0x3c, (8, 0, 5), &GCN3, 0, ""),
    chip("gfx810", 0x2b, (8, 1, 0), &GCN3, XNACK, ""),
    chip("gfx900", 0x2c, (9, 0, 0), &GCN3, XNACK, "gfx9-generic"),
    chip("gfx902", 0x2d, (9, 0, 2), &GCN3, XNACK, "gfx9-generic"),
    chip("gfx904", 0x2e, (9, 0, 4), &GCN3, XNACK, "gfx9-generic"),
    chip("gfx906", 0x2f, (9, 0, 6), &GCN3, XNACK | SRAMECC, "gfx9-generic"),
    chip("gfx908", 0x30, (9, 0, 8), &CDNA1, XNACK | SRAMECC, ""),
    chip("gfx909", 0x31, (9, 0, 9), &GCN3, XNACK, "gfx9-generic"),
    chip("gfx90a", 0x3f, (9, 0, 10), &CDNA2, XNACK | SRAMECC, ""),
    chip("gfx90c", 0x32, (9, 0, 12), &GCN3, XNACK, "gfx9-generic"),
    chip("gfx940", 0x40, (9, 4, 0), &CDNA3, XNACK | SRAMECC, ""),
    chip("gfx941", 0x4b, (9, 4, 1), &CDNA3, XNACK | SRAMECC, ""),
    chip("gfx942", 0x4c, (9, 4, 2), &CDNA3, XNACK | SRAMECC, "gfx9-4-generic"),
    chip("gfx950", 0x4f, (9, 5, 0), &CDNA4, XNACK | SRAMECC, "gfx9-4-generic"),
    chip("gfx1010", 0x33, (10, 1, 0), &RDNA1, XNACK, "gfx10-1-generic"),
    chip("gfx1011", 0x34, (10, 1, 1), &RDNA1, XNACK, "gfx10-1-generic"),
    chip("gfx1012", 0x35, (10, 1, 2), &RDNA1, XNACK, "gfx10-1-generic"),
    chip("gfx1013", 0x42, (10, 1, 3), &RDNA1, XNACK, "gfx10-1-generic"),
    chip("gfx1030", 0x36, (10, 3, 0), &RDNA2, 0, "gfx10-3-generic"),
    chip("gfx1031", 0x37, (10, 3, 1), &RDNA2, 0, "gfx10-3-generic"),
    chip("gfx1032", 0x38, (10, 3, 2), &RDNA2, 0, "gfx10-3-generic"),
    chip("gfx1033", 0x39, (10, 3, 3), &RDNA2, 0, "gfx10-3-generic"),
    chip("gfx1034", 0x3e, (10, 3, 4), &RDNA2, 0, "gfx10-3-generic"),
    chip("gfx1035", 0x3d, (10, 3, 5), &RDNA2, 0, "gfx10-3-generic"),
    chip("gfx1036", 0x45, (10, 3, 6), &RDNA2, 0, "gfx10-3-generic"),
    chip("gfx1100", 0x41, (11, 0, 0), &LARGE_RDNA3, 0, "gfx11-generic"),
    chip("gfx1101", 0x46, (11, 0, 1), &LARGE_RDNA3, 0, "gfx11-generic"),
    chip("gfx1102", 0x47, (11, 0, 2), &RDNA3, 0, "gfx11-generic"),
    chip("gfx1103", 0x44, (11, 0, 3), &RDNA3, 0, "gfx11-generic"),
    chip("gfx1150", 0x43, (11, 5, 0), &RDNA3, 0, "gfx11-generic"),
    chip("gfx1151", 0x4a, (11, 5, 1), &LARGE_RDNA3, 0, "gfx11-generic"),
    chip("gfx1152", 0x55, (11, 5, 2), &RDNA3, 0, "gfx11-generic"),
    chip("gfx1153", 0x58, (11, 5, 3), &RDNA3, 0, "gfx11-generic"),
    chip("gfx1200", 0x48, (12, 0, 0), &RDNA4, 0, "gfx12-generic"),
    chip("gfx1201", 0x4e, (12, 0, 1), &RDNA4, 0, "gfx12-generic"),
    chip("gfx1250", 0x49, (12, 5, 0), &GFX125, 0, ""),
    chip("gfx1251", 0x5a, (12, 5, 1), &GFX125, 0, ""),
    chip("gfx9-generic", 0x51, (9, 0, 0), &GCN3, XNACK, ""),
    chip("gfx9-4-generic", 0x5f, (9, 4, 2), &CDNA3_AND_4, XNACK | SRAMECC, ""),
    chip("gfx10-1-generic", 0x52, (10, 1, 0), &RDNA1, XNACK, ""),
    chip("gfx10-3-generic", 0x53, (10, 3, 0), &RDNA2, 0, ""),
    chip("gfx11-generic", 0x54, (11, 0, 3), &RDNA3, 0, ""),
    chip("gfx12-generic", 0x59, (12, 0, 0), &RDNA4, 0, ""),
];

/// An AMD processor, such as `gfx942`, or a generic one, such as `gfx11-generic`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Chip(&'static Facts);

impl Chip {
    /// The most blocks that HIP launches along x, y and z. gfx12 has only 16 bits for a block's y and z.
    pub const MAX_GRID: [u32; 3] = [i32::MAX as u32, 65_536, 65_536];
    /// The most bytes of stack that HIP gives each thread of a kernel whose stack is dynamic.
    pub const MAX_DYNAMIC_STACK: u64 = 16 << 10;

    /// Every chip, oldest first and generic ones last.
    pub fn all() -> impl Iterator<Item = Self> {
        CHIPS.iter().map(Self)
    }

    pub(crate) fn from_mach(mach: u8) -> Option<Self> {
        Self::all().find(|chip| chip.0.mach == mach)
    }

    /// Its name, as LLVM and `rocminfo` spell it.
    pub fn name(self) -> &'static str {
        self.0.name
    }

    /// Major version, minor version and stepping: `(9, 0, 10)` for gfx90a.
    pub fn version(self) -> (u32, u32, u32) {
        self.0.version
    }

    /// Whether it stands for a family of chips. Such code needs code object version 6.
    pub fn is_generic(self) -> bool {
        self.0.name.ends_with("-generic")
    }

    /// The generic chip whose code this one also runs.
    pub fn generic(self) -> Option<Self> {
        self.0.family.parse().ok()
    }

    /// Whether `xnack` may appear in its target ID.
    pub fn supports_xnack(self) -> bool {
        self.0.traits & XNACK != 0
    }

    /// Whether `sramecc` may appear in its target ID.
    pub fn supports_sramecc(self) -> bool {
        self.0.traits & SRAMECC != 0
    }

    /// The wave sizes that it runs, the default first.
    pub fn wave_sizes(self) -> &'static [u32] {
        self.0.design.wave_sizes
    }

    /// The most workgroup memory (LDS) that one workgroup may use, in bytes.
    pub fn workgroup_memory_limit(self) -> u64 {
        1024 * self.0.design.workgroup_memory_kib
    }

    /// Its kind of DPP. Without one it has no permutes either.
    #[doc(hidden)]
    pub fn dpp(self) -> Option<Dpp> {
        self.0.design.dpp
    }

    /// How many lanes a permute reaches. Where that is fewer than a wave's, they are the reader's own half.
    #[doc(hidden)]
    pub fn permute_reach(self, wave_size: u32) -> u32 {
        if self.0.design.permutes_within_halves { 32 } else { wave_size }
    }

    /// Whether it has an instruction that swaps the halves of a 64-lane wave.
    #[doc(hidden)]
    pub fn has_permlane64(self) -> bool {
        self.0.design.has_permlane64
    }

    /// Whether LLVM makes a loop of a trap, because the instruction may do nothing.
    #[doc(hidden)]
    pub fn simulates_traps(self) -> bool {
        self.0.design.simulates_traps
    }

    /// Whether its stack is reached by `scratch_*` instructions, and not through a buffer.
    #[doc(hidden)]
    pub fn has_flat_stack(self) -> bool {
        self.0.design.has_flat_stack
    }

    /// Whether each half of a vector register is a register too.
    #[doc(hidden)]
    pub fn has_half_registers(self) -> bool {
        self.0.design.has_half_registers
    }

    /// Whether it has WMMA of any shape.
    #[doc(hidden)]
    pub fn has_wmma(self) -> bool {
        self.0.design.has_wmma
    }

    /// Whether it converts to and from the FNUZ pair of 8-bit floats.
    #[doc(hidden)]
    pub fn has_fnuz_floats(self) -> bool {
        self.0.design.has_fnuz_floats
    }

    /// The same for E4M3FN and E5M2.
    #[doc(hidden)]
    pub fn has_ocp_floats(self) -> bool {
        self.0.design.has_ocp_floats
    }

    /// The same for E2M1.
    #[doc(hidden)]
    pub fn has_four_bit_floats(self) -> bool {
        self.0.design.has_four_bit_floats
    }

    /// Whether it has `v_bitop3`, which computes any function of three inputs' bits.
    #[doc(hidden)]
    pub fn has_three_input_logic(self) -> bool {
        self.0.design.has_three_input_logic
    }

    /// Its matrix instructions for 16×16×16 products, if it has any.
    #[doc(hidden)]
    pub fn matrix_core(self) -> Option<MatrixCore> {
        self.0.design.matrix_core
    }

    /// Whether its matrix cores take `f64`.
    #[doc(hidden)]
    pub fn multiplies_double_matrices(self) -> bool {
        self.0.design.multiplies_double_matrices
    }

    /// Whether its MFMA on bytes takes eight of them from each lane, in place of four.
    #[doc(hidden)]
    pub fn multiplies_eight_bytes_a_lane(self) -> bool {
        self.0.design.multiplies_eight_bytes_a_lane
    }

    /// Whether it also has MFMA that takes sixteen bytes, or eight halves.
    #[doc(hidden)]
    pub fn multiplies_sixteen_bytes_a_lane(self) -> bool {
        self.0.design.multiplies_sixteen_bytes_a_lane
    }

    /// Whether its MFMA takes as many `bf16` as `f16`.
    #[doc(hidden)]
    pub fn multiplies_four_bf16_a_lane(self) -> bool {
        self.0.design.multiplies_four_bf16_a_lane
    }

    /// Whether it has MFMA on `f32` that is cut to the precision of tf32.
    #[doc(hidden)]
    pub fn multiplies_xf32(self) -> bool {
        self.0.design.multiplies_xf32
    }

    /// The constant in an access to global memory is less than this, either way.
    #[doc(hidden)]
    pub fn offset_reach(self) -> u64 {
        self.0.design.offset_reach
    }

    /// Whether a wave can start with a kernel's first arguments in its scalar registers.
    #[doc(hidden)]
    pub fn preloads_arguments(self) -> bool {
        self.0.design.preloads_arguments
    }

    /// The most scalar registers with which 10 waves fit on a SIMD, then 9, and so on. `None` if they set no limit.
    pub(crate) fn sgpr_steps(self) -> Option<&'static [u64]> {
        self.0.design.sgpr_steps
    }

    /// Whether vector and accumulation registers share one file, as from gfx90a to gfx950.
    #[doc(hidden)]
    pub fn has_unified_registers(self) -> bool {
        self.0.design.has_unified_registers
    }

    /// The most waves that one SIMD holds.
    #[doc(hidden)]
    pub fn max_waves(self) -> u64 {
        self.0.design.max_waves
    }

    /// The vector registers that one SIMD's waves share, and the unit in which a wave is given them.
    pub(crate) fn vgpr_pool(self, wave_size: u64) -> (u64, u64) {
        let Design { vgpr_pool, vgpr_unit, .. } = *self.0.design;
        if self.doubles_its_wave(wave_size) { (vgpr_pool / 2, vgpr_unit / 2) } else { (vgpr_pool, vgpr_unit) }
    }

    /// The unit in which a kernel descriptor counts vector registers.
    pub(crate) fn vgpr_encoding_granule(self, wave_size: u32) -> u64 {
        let granule = self.0.design.vgpr_encoding_granule;
        if self.doubles_its_wave(wave_size.into()) { granule / 2 } else { granule }
    }

    /// Whether its waves have 32 lanes by default, and one of `wave_size` so takes two registers for each.
    fn doubles_its_wave(self, wave_size: u64) -> bool {
        self.wave_sizes() == [32, 64] && wave_size != 32
    }
}

impl FromStr for Chip {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        Self::all().find(|chip| chip.name() == name).ok_or_else(|| Error::Target(format!("unknown AMD chip `{name}`")))
    }
}

impl fmt::Display for Chip {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl fmt::Debug for Chip {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
