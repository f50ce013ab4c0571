//! Lays out workgroup memory as the hardware needs it, before optimizing. MLIR's conversions leave that to chance.

use crate::llvm::{Global, WORKGROUP};

/// The widest ordinary access on either vendor's GPUs, in bytes.
pub(crate) const WIDEST_ACCESS: u64 = 16;

pub(crate) fn is_in_workgroup_memory(global: Global<'_>) -> bool {
    global.is_variable() && global.address_space() == WORKGROUP
}

/// Whether it stands for the memory whose size the launch gives.
pub(crate) fn is_dynamic(variable: Global<'_>) -> bool {
    variable.size() == 0
}

/// Upstream gives an array only its element's alignment, which is too little for the instructions that take vectors.
pub(crate) fn align(arrays: &[Global<'_>]) {
    for array in arrays {
        array.align_to(array.size().min(WIDEST_ACCESS).next_power_of_two());
    }
}

/// Upstream defines dynamic memory as an empty array, which has no bytes to access, so LLVM takes any two accesses as
/// unrelated. And all such arrays start at one address, which LLVM can know only if they are one symbol.
pub(crate) fn merge_dynamic(arrays: &[Global<'_>]) {
    let Some(&first) = arrays.first() else { return };
    for array in arrays {
        array.make_declaration();
        first.align_to(array.alignment().max(WIDEST_ACCESS));
        array.replace_with(first);
    }
}
