//! Aligns workgroup arrays for NVIDIA's instructions that move or multiply whole tiles, before optimizing.

use super::workgroup_arrays::{WIDEST_ACCESS, is_dynamic, is_in_workgroup_memory};
use crate::llvm::{Global, LlvmModule, References};

/// A word in an intrinsic's name or in inline assembly, and the alignment that the instruction needs.
const NEEDS: &[(&str, u64)] = &[("wmma", 32), ("cp.async.bulk", TENSOR), ("wgmma", TENSOR), ("tcgen05", TENSOR)];
const TENSOR: u64 = 128;
/// Those that work on tensors may swizzle them, in a pattern that follows the address and repeats after at most this.
const LONGEST_SWIZZLE: u64 = 1024;

fn needed_by(function: Global<'_>) -> u64 {
    let calls = function.instructions().into_iter();
    let texts = calls.filter_map(|call| call.inline_assembly().or_else(|| Some(call.callee()?.as_global()?.name())));
    let need = |text: String| NEEDS.iter().find(|(word, _)| text.contains(word)).map(|&(_, bytes)| bytes);
    texts.filter_map(need).max().unwrap_or(1)
}

/// Which array such an instruction is given cannot be told in general, so each of its kernel's is aligned.
pub(crate) fn align(module: &LlvmModule) {
    if !module.globals().into_iter().any(is_in_workgroup_memory) {
        return;
    }
    let references = References::of(module);
    for kernel in module.functions().into_iter().filter(|function| function.is_kernel()) {
        let reached = references.reachable_from(kernel);
        let needed = reached.iter().map(|&function| needed_by(function)).max().unwrap_or(1);
        for &array in reached.iter().filter(|global| is_in_workgroup_memory(**global)) {
            if is_dynamic(array) || array.size() >= WIDEST_ACCESS {
                // A swizzled tile is a whole number of repeats.
                let repeat = 1 << array.size().trailing_zeros().min(LONGEST_SWIZZLE.ilog2());
                array.align_to(if needed == TENSOR { needed.max(repeat) } else { needed });
            }
        }
    }
}
