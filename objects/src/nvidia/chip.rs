//! The one table of facts about NVIDIA's chips.

use std::fmt;
use std::str::FromStr;

use super::design::*;
use crate::Error;

struct Facts {
    sm: u32,
    /// The first PTX version, times ten, that knows it.
    first_ptx: u32,
    /// Tegra chips share machine code with no other.
    is_tegra: bool,
    design: &'static Design,
    capacity: Option<Capacity>,
}

/// What one multiprocessor holds.
#[derive(Clone, Copy)]
pub(crate) struct Capacity {
    pub warps: u64,
    pub blocks: u64,
    pub shared_kib: u64,
}

const TEGRA: bool = true;
const DISCRETE: bool = false;

const fn chip(sm: u32, first_ptx: u32, is_tegra: bool, design: &'static Design, capacity: Option<Capacity>) -> Facts {
    Facts { sm, first_ptx, is_tegra, design, capacity }
}

const fn holds(warps: u64, blocks: u64, shared_kib: u64) -> Option<Capacity> {
    Some(Capacity { warps, blocks, shared_kib })
}

static CHIPS: &[Facts] = &[
    chip(20, 32, DISCRETE, &EARLY, None),
    chip(21, 32, DISCRETE, &EARLY, None),
    chip(30, 32, DISCRETE, &EARLY, None),
    chip(32, 40, TEGRA, &EARLY, None),
    chip(35, 32, DISCRETE, &EARLY, None),
    chip(37, 41, DISCRETE, &EARLY, None),
    chip(50, 40, DISCRETE, &EARLY, holds(64, 32, 64)),
    chip(52, 41, DISCRETE, &EARLY, holds(64, 32, 96)),
    chip(53, 42, TEGRA, &EARLY, None),
    chip(60, 50, DISCRETE, &PASCAL_100, holds(64, 32, 64)),
    chip(61, 50, DISCRETE, &EARLY, holds(64, 32, 96)),
    chip(62, 50, TEGRA, &EARLY, None),
    chip(70, 60, DISCRETE, &EARLY, holds(64, 32, 96)),
    chip(72, 61, TEGRA, &EARLY, holds(64, 32, 96)),
    chip(75, 63, DISCRETE, &EARLY, holds(32, 16, 64)),
    chip(80, 70, DISCRETE, &AMPERE, holds(64, 32, 164)),
    chip(86, 71, DISCRETE, &AMPERE, holds(48, 16, 100)),
    chip(87, 74, TEGRA, &AMPERE, holds(48, 16, 164)),
    chip(88, 90, DISCRETE, &AMPERE, holds(48, 16, 100)),
    chip(89, 78, DISCRETE, &ADA, holds(48, 24, 100)),
    chip(90, 78, DISCRETE, &HOPPER, holds(64, 32, 228)),
    chip(100, 86, DISCRETE, &BLACKWELL, holds(64, 32, 228)),
    chip(101, 86, TEGRA, &TEGRA_BLACKWELL, holds(48, 24, 228)),
    chip(103, 88, DISCRETE, &BLACKWELL_ULTRA, holds(64, 32, 228)),
    chip(110, 90, TEGRA, &TEGRA_BLACKWELL, holds(48, 24, 228)),
    chip(120, 87, DISCRETE, &SMALL_BLACKWELL, holds(48, 24, 100)),
    chip(121, 88, DISCRETE, &SMALL_BLACKWELL, holds(48, 24, 100)),
];

/// Which chips may run code built for a compute capability.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Variant {
    /// No suffix: this chip and later ones.
    Portable,
    /// The suffix `f`: this chip and later ones of the same major version.
    Family,
    /// The suffix `a`: this chip alone.
    Exact,
}

/// A compute capability with its variant, written `sm_90a`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Chip {
    /// Ten times the major version plus the minor one.
    pub sm: u32,
    /// The suffix.
    pub variant: Variant,
}

impl Chip {
    /// The threads in a warp.
    #[doc(hidden)]
    pub const WARP_SIZE: u32 = 32;
    /// The most static shared memory that a kernel may have, in bytes.
    #[doc(hidden)]
    pub const MAX_STATIC_SHARED_MEMORY: u64 = 48 << 10;
    /// The most shared memory, static and dynamic together, that any chip gives a block.
    #[doc(hidden)]
    pub const MAX_SHARED_MEMORY: u64 = 227 << 10;

    /// The chip `sm_<sm>` with the variant's suffix.
    pub fn new(sm: u32, variant: Variant) -> Self {
        Self { sm, variant }
    }

    /// `None` for a chip that is newer than the table.
    fn facts(self) -> Option<&'static Facts> {
        CHIPS.iter().find(|facts| facts.sm == self.sm)
    }

    /// A chip that is not in the table is taken to be like the last one before it.
    fn design(self) -> &'static Design {
        CHIPS.iter().rfind(|facts| facts.sm <= self.sm).map_or(&EARLY, |facts| facts.design)
    }

    /// The first PTX version, times ten, that knows it with its suffix.
    #[doc(hidden)]
    pub fn first_ptx_version(self) -> Option<u32> {
        let for_suffix = match self.variant {
            Variant::Portable => 0,
            Variant::Exact => 80,
            Variant::Family => 88,
        };
        Some(self.facts()?.first_ptx.max(for_suffix))
    }

    /// The oldest PTX version that is of practical use with it, so that the most drivers accept the PTX: 6.3 has the
    /// synchronizing warp instructions, and 8.0 the ones that sm_90 is chosen for.
    #[doc(hidden)]
    pub fn usual_ptx_version(self) -> u32 {
        self.first_ptx_version().unwrap_or(0).max(self.design().least_useful_ptx)
    }

    /// Whether it has `redux.sync`.
    #[doc(hidden)]
    pub fn has_redux(self) -> bool {
        self.design().has_redux
    }

    /// Whether it has `cp.async`, and `mma.sync` on 32 bytes of depth and on doubles.
    #[doc(hidden)]
    pub fn has_pipelined_products(self) -> bool {
        self.design().has_pipelined_products
    }

    /// Whether code for it, with its suffix, may use `wgmma`.
    #[doc(hidden)]
    pub fn has_wgmma(self) -> bool {
        self.design().has_wgmma && self.variant == Variant::Exact
    }

    /// Whether code for it, with its suffix, may use tensor memory and the `tcgen05` instructions.
    #[doc(hidden)]
    pub fn has_tensor_memory(self) -> bool {
        self.design().has_tensor_memory && self.variant != Variant::Portable
    }

    /// Whether code for it, with its suffix, may use `tcgen05.mma` on integers.
    #[doc(hidden)]
    pub fn has_integer_tcgen05(self) -> bool {
        self.design().has_integer_tcgen05 && self.variant == Variant::Exact
    }

    /// Whether code for it, with its suffix, may use `mma.sync` with scales, or on floats of under 8 bits.
    #[doc(hidden)]
    pub fn has_scaled_warp_products(self) -> bool {
        self.design().has_scaled_warp_products && self.variant != Variant::Portable
    }

    /// Whether its `mma.sync` on 8-bit floats is made of products of halves.
    #[doc(hidden)]
    pub fn widens_byte_products(self) -> bool {
        self.design().widens_byte_products
    }

    /// How its matrix unit adds up the products of floats that take `bits` bits each.
    #[doc(hidden)]
    pub fn matrix_sums(self, bits: u32) -> MatrixSums {
        let halves = self.design().half_sums;
        match bits {
            ..=8 => self.design().byte_sums,
            9..=16 => halves,
            _ => MatrixSums { terms: halves.terms / 2, ..halves },
        }
    }

    /// Whether it converts to and from E4M3 and E5M2.
    #[doc(hidden)]
    pub fn has_eight_bit_floats(self) -> bool {
        self.design().has_eight_bit_floats
    }

    /// Whether it has clusters of blocks, and with them tensor maps.
    #[doc(hidden)]
    pub fn has_clusters(self) -> bool {
        self.max_cluster_size() > 0
    }

    /// The most blocks in a cluster, or 0 if it has none.
    pub fn max_cluster_size(self) -> u32 {
        self.design().max_cluster_size
    }

    /// Whether its cubins count the system's shared memory with a kernel's own.
    pub(crate) fn counts_reserved_shared_memory(self) -> bool {
        self.design().counts_reserved_shared_memory
    }

    /// Whether a fatbin repeats the records by which the driver decides that its cubin suits a device.
    pub(crate) fn has_compatibility_records(self) -> bool {
        self.design().has_compatibility_records
    }

    /// The most shared memory, static and dynamic together, that it gives a block.
    #[doc(hidden)]
    pub fn max_block_shared_memory(self) -> Option<u64> {
        Some(self.capacity()?.shared_kib * 1024 - self.shared_memory_allocation().0)
    }

    pub(crate) fn capacity(self) -> Option<Capacity> {
        self.facts()?.capacity
    }

    /// The parts into which a multiprocessor's registers are divided.
    pub(crate) fn register_partitions(self) -> u64 {
        self.design().register_partitions
    }

    /// The shared memory that the system takes in each block, and the unit in which a block is given it.
    pub(crate) fn shared_memory_allocation(self) -> (u64, u64) {
        (self.design().reserved_shared_memory, self.design().shared_memory_unit)
    }

    /// Whether the barriers that a block uses limit how many blocks fit.
    pub(crate) fn counts_barriers(self) -> bool {
        self.design().counts_barriers
    }

    /// The chips that run its PTX.
    #[doc(hidden)]
    pub fn devices_served(self) -> impl Iterator<Item = Self> {
        let all = CHIPS.iter().map(|facts| Self::new(facts.sm, Variant::Portable));
        all.filter(move |&device| self.ptx_fit(device).is_some())
    }

    /// How closely PTX for this chip suits `device`, higher being closer; `None` if it does not run there.
    pub(crate) fn ptx_fit(self, device: Self) -> Option<u32> {
        let (runs, closeness) = match self.variant {
            Variant::Portable => (self.sm <= device.sm, 0),
            Variant::Family => (self.precedes_in_family(device), 1),
            Variant::Exact => (self.sm == device.sm, 2),
        };
        runs.then_some(3 * self.sm + closeness)
    }

    /// The same for a cubin, which is closer than any PTX.
    pub(crate) fn cubin_fit(self, device: Self) -> Option<u32> {
        self.ptx_fit(device).filter(|_| self.precedes_in_family(device)).map(|fit| fit + 10_000)
    }

    fn precedes_in_family(self, device: Self) -> bool {
        let is_tegra = |chip: Self| chip.facts().is_some_and(|facts| facts.is_tegra);
        self.sm == device.sm
            || self.sm / 10 == device.sm / 10 && self.sm < device.sm && !is_tegra(self) && !is_tegra(device)
    }
}

impl FromStr for Chip {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        let unknown = || Error::Target(format!("unknown NVIDIA chip `{name}`"));
        let rest = name.strip_prefix("sm_").ok_or_else(unknown)?;
        let (digits, variant) = match (rest.strip_suffix('a'), rest.strip_suffix('f')) {
            (Some(digits), _) => (digits, Variant::Exact),
            (_, Some(digits)) => (digits, Variant::Family),
            _ => (rest, Variant::Portable),
        };
        let sm = digits.parse().ok().filter(|sm: &u32| (10..1000).contains(sm) && sm.to_string() == digits);
        Ok(Self { sm: sm.ok_or_else(unknown)?, variant })
    }
}

impl fmt::Display for Chip {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let suffix = match self.variant {
            Variant::Portable => "",
            Variant::Family => "f",
            Variant::Exact => "a",
        };
        write!(f, "sm_{}{suffix}", self.sm)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_survive_parsing_and_printing() {
        for name in ["sm_75", "sm_90a", "sm_100f"] {
            assert_eq!(name.parse::<Chip>().unwrap().to_string(), name);
        }
        for name in ["sm_", "sm_9", "sm_+90", "sm_090", "sm_90af", "sm90", "gfx942"] {
            assert!(name.parse::<Chip>().is_err(), "{name}");
        }
    }
}
