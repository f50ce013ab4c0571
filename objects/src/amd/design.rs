//! What AMD's chips can do. Each chip's row names one of these designs, and each design says how it differs from an
//! earlier one.

/// A family of matrix instructions.
#[doc(hidden)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum MatrixCore {
    /// CDNA's.
    Mfma,
    /// gfx11's, which wants A and B repeated in every 16 lanes.
    Wmma,
    /// gfx12's.
    Wmma2,
}

/// The set of controls with which DPP moves values between lanes.
#[doc(hidden)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Dpp {
    /// It can pass a row's last value on to the next rows.
    RowBroadcasts,
    /// It can exchange by exclusive or within a row, and `v_permlanex16` between rows.
    RowExchanges,
}

/// The abilities and the sizes of one design. Each is described at the method of [`Chip`](super::Chip) that reads it.
#[derive(Debug, PartialEq, Eq, Hash)]
pub(super) struct Design {
    pub wave_sizes: &'static [u32],
    pub workgroup_memory_kib: u64,
    pub dpp: Option<Dpp>,
    pub permutes_within_halves: bool,
    pub has_permlane64: bool,
    pub simulates_traps: bool,
    pub has_flat_stack: bool,
    pub has_half_registers: bool,
    pub has_fnuz_floats: bool,
    pub has_ocp_floats: bool,
    pub has_four_bit_floats: bool,
    pub has_three_input_logic: bool,
    pub has_wmma: bool,
    pub matrix_core: Option<MatrixCore>,
    pub multiplies_double_matrices: bool,
    pub multiplies_eight_bytes_a_lane: bool,
    pub multiplies_sixteen_bytes_a_lane: bool,
    pub multiplies_four_bf16_a_lane: bool,
    pub multiplies_xf32: bool,
    pub offset_reach: u64,
    pub preloads_arguments: bool,
    pub sgpr_steps: Option<&'static [u64]>,
    pub has_unified_registers: bool,
    pub max_waves: u64,
    /// For waves of the default size, as are the next two.
    pub vgpr_pool: u64,
    pub vgpr_unit: u64,
    pub vgpr_encoding_granule: u64,
}

pub(super) const GFX6: Design = Design {
    wave_sizes: &[64],
    workgroup_memory_kib: 32,
    dpp: None,
    permutes_within_halves: false,
    has_permlane64: false,
    simulates_traps: false,
    has_flat_stack: false,
    has_half_registers: false,
    has_fnuz_floats: false,
    has_ocp_floats: false,
    has_four_bit_floats: false,
    has_three_input_logic: false,
    has_wmma: false,
    matrix_core: None,
    multiplies_double_matrices: false,
    multiplies_eight_bytes_a_lane: false,
    multiplies_sixteen_bytes_a_lane: false,
    multiplies_four_bf16_a_lane: false,
    multiplies_xf32: false,
    offset_reach: 1 << 12,
    preloads_arguments: false,
    sgpr_steps: Some(&[48, 56, 64, 72, 80]),
    has_unified_registers: false,
    max_waves: 10,
    vgpr_pool: 256,
    vgpr_unit: 4,
    vgpr_encoding_granule: 4,
};

pub(super) const GFX7: Design = Design { workgroup_memory_kib: 64, ..GFX6 };

/// gfx8, and gfx9 before CDNA.
pub(super) const GCN3: Design = Design { dpp: Some(Dpp::RowBroadcasts), sgpr_steps: Some(&[80, 88, 100]), ..GFX7 };

pub(super) const CDNA1: Design = Design { matrix_core: Some(MatrixCore::Mfma), ..GCN3 };

pub(super) const CDNA2: Design = Design {
    multiplies_double_matrices: true,
    multiplies_four_bf16_a_lane: true,
    preloads_arguments: true,
    has_unified_registers: true,
    max_waves: 8,
    vgpr_pool: 512,
    vgpr_unit: 8,
    vgpr_encoding_granule: 8,
    ..CDNA1
};

/// What CDNA3 and CDNA4 have in common. Their 8-bit floats differ.
pub(super) const CDNA3_AND_4: Design = Design { has_flat_stack: true, multiplies_eight_bytes_a_lane: true, ..CDNA2 };

pub(super) const CDNA3: Design = Design { has_fnuz_floats: true, multiplies_xf32: true, ..CDNA3_AND_4 };

pub(super) const CDNA4: Design = Design {
    workgroup_memory_kib: 160,
    multiplies_sixteen_bytes_a_lane: true,
    has_ocp_floats: true,
    has_four_bit_floats: true,
    has_three_input_logic: true,
    ..CDNA3_AND_4
};

pub(super) const RDNA1: Design = Design {
    wave_sizes: &[32, 64],
    dpp: Some(Dpp::RowExchanges),
    permutes_within_halves: true,
    offset_reach: 1 << 11,
    sgpr_steps: None,
    max_waves: 20,
    vgpr_pool: 1024,
    vgpr_unit: 8,
    vgpr_encoding_granule: 8,
    ..GCN3
};

pub(super) const RDNA2: Design = Design { max_waves: 16, vgpr_unit: 16, ..RDNA1 };

pub(super) const RDNA3: Design = Design {
    has_permlane64: true,
    simulates_traps: true,
    has_flat_stack: true,
    has_half_registers: true,
    has_wmma: true,
    matrix_core: Some(MatrixCore::Wmma),
    offset_reach: 1 << 12,
    ..RDNA2
};

/// RDNA3 with half as many registers again.
pub(super) const LARGE_RDNA3: Design = Design { vgpr_pool: 1536, vgpr_unit: 24, ..RDNA3 };

pub(super) const RDNA4: Design = Design {
    permutes_within_halves: false,
    simulates_traps: false,
    has_ocp_floats: true,
    matrix_core: Some(MatrixCore::Wmma2),
    offset_reach: 1 << 23,
    ..LARGE_RDNA3
};

pub(super) const GFX125: Design = Design {
    wave_sizes: &[32],
    workgroup_memory_kib: 320,
    has_three_input_logic: true,
    matrix_core: None,
    preloads_arguments: true,
    vgpr_pool: 1024,
    vgpr_unit: 16,
    vgpr_encoding_granule: 16,
    ..RDNA4
};
