//! What NVIDIA's chips can do. Each chip's row names one of these designs, since a higher number need not mean more.

/// The abilities and the sizes of one design. Each is described at the method of [`Chip`](super::Chip) that reads it.
pub(super) struct Design {
    pub least_useful_ptx: u32,
    pub has_redux: bool,
    pub has_pipelined_products: bool,
    pub has_wgmma: bool,
    pub has_tensor_memory: bool,
    pub has_integer_tcgen05: bool,
    pub has_scaled_warp_products: bool,
    pub half_sums: MatrixSums,
    pub byte_sums: MatrixSums,
    pub widens_byte_products: bool,
    pub has_eight_bit_floats: bool,
    pub max_cluster_size: u32,
    pub register_partitions: u64,
    pub reserved_shared_memory: u64,
    pub shared_memory_unit: u64,
    pub counts_barriers: bool,
    pub counts_reserved_shared_memory: bool,
    pub has_compatibility_records: bool,
}

/// How a chip's matrix unit adds up the products of floats of one width.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MatrixSums {
    /// How many products it aligns and adds at once.
    pub terms: usize,
    /// How many bits after the point they keep when they are aligned.
    pub fraction_bits: u32,
}

const fn sums(terms: usize, fraction_bits: u32) -> MatrixSums {
    MatrixSums { terms, fraction_bits }
}

/// Up to Turing.
pub(super) const EARLY: Design = Design {
    least_useful_ptx: 63,
    has_redux: false,
    has_pipelined_products: false,
    has_wgmma: false,
    has_tensor_memory: false,
    has_integer_tcgen05: false,
    has_scaled_warp_products: false,
    half_sums: sums(8, 24),
    byte_sums: sums(8, 24),
    widens_byte_products: false,
    has_eight_bit_floats: false,
    max_cluster_size: 0,
    register_partitions: 4,
    reserved_shared_memory: 0,
    shared_memory_unit: 256,
    counts_barriers: false,
    counts_reserved_shared_memory: false,
    has_compatibility_records: false,
};

pub(super) const PASCAL_100: Design = Design { register_partitions: 2, ..EARLY };

pub(super) const AMPERE: Design = Design {
    has_redux: true,
    has_pipelined_products: true,
    reserved_shared_memory: 1024,
    shared_memory_unit: 128,
    ..EARLY
};

pub(super) const ADA: Design = Design { has_eight_bit_floats: true, byte_sums: sums(16, 13), ..AMPERE };

pub(super) const HOPPER: Design = Design {
    least_useful_ptx: 80,
    has_wgmma: true,
    half_sums: sums(16, 25),
    byte_sums: sums(32, 13),
    widens_byte_products: true,
    max_cluster_size: 16,
    counts_barriers: true,
    counts_reserved_shared_memory: true,
    ..ADA
};

pub(super) const BLACKWELL: Design = Design {
    has_wgmma: false,
    has_tensor_memory: true,
    has_integer_tcgen05: true,
    byte_sums: sums(32, 25),
    has_compatibility_records: true,
    ..HOPPER
};

pub(super) const BLACKWELL_ULTRA: Design = Design { has_integer_tcgen05: false, ..BLACKWELL };

pub(super) const TEGRA_BLACKWELL: Design = Design { max_cluster_size: 8, ..BLACKWELL };

/// The Blackwells for desktops.
pub(super) const SMALL_BLACKWELL: Design = Design {
    max_cluster_size: 8,
    has_tensor_memory: false,
    has_scaled_warp_products: true,
    widens_byte_products: false,
    ..BLACKWELL_ULTRA
};
