// AMD's back end merges a wave's atomic additions of floats into one. That adds in another grouping, so memory can end
// with a sum that no order of the additions gives. These passes go around the one that merges, and hide the additions
// from it.
#pragma once

#include "llvm/Pass.h"

namespace gpu_opt {
/// Makes each an exchange, unless its function may reorder its sums.
llvm::Pass *createHideFloatAtomics();
llvm::Pass *createRestoreFloatAtomics();
} // namespace gpu_opt
