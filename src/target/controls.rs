//! How a back end is told about a kernel's tuning, and how its objects carry what their format has no place for.

use std::ops::RangeInclusive;

/// One target's spelling of the tuning options.
#[derive(Clone)]
pub(crate) struct Controls {
    /// The scope of an atomic operation that one block's threads see.
    pub workgroup_scope: &'static str,
    /// The same for all the device's threads.
    pub device_scope: &'static str,
    /// What starts the name of an intrinsic through which a block reaches another's workgroup memory.
    pub remote_workgroup_access: Option<&'static str>,
    /// The metadata which says that an atomic update is of ordinary device memory.
    pub device_memory_marks: &'static [&'static str],
    pub registers: Limit,
    pub waves: Option<Limit>,
    pub preloads_arguments: bool,
    /// Makes the assembly that carries a kernel's line of facts.
    pub carry: Option<fn(&str) -> String>,
    /// `None` if every point at which a subgroup's lanes synchronize is an instruction.
    pub lane_syncs: Option<LaneSyncs>,
}

/// The points at which a subgroup's lanes synchronize, on a chip whose lanes run in step and need no instruction for it.
#[derive(Clone)]
pub(crate) struct LaneSyncs {
    /// What starts the names of the intrinsics for a block's barrier, which is dropped if the block is one subgroup.
    pub barriers: &'static str,
    /// The attribute that ends with the most threads in a block.
    pub block_limit: &'static str,
    /// What starts the names of the other intrinsics that lanes may rely on.
    pub others: &'static [&'static str],
    /// An instruction with no effect, which the simulator takes for such a point.
    pub mark: &'static str,
}

/// A function attribute that holds a number.
#[derive(Clone)]
pub(crate) struct Limit {
    pub attribute: &'static str,
    /// The numbers that the chip can honour.
    pub range: RangeInclusive<u32>,
    /// How many of what the user counts make one of what the attribute counts.
    pub unit: u32,
}
