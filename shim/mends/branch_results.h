// A pass that keeps what a branch computes from reaching the lanes that took another.
#pragma once

#include "llvm/Pass.h"

namespace gpu_opt {
/// LLVM 22's structurizer hoists a branch's result that costs nothing, such as an element of a vector, and then takes
/// the branch for one half of a plain if-else. Among more paths, lanes get the wrong path's value. It hoists only from
/// the block right before a join, so this pass, which goes in front of it, puts an empty block there.
llvm::Pass *createKeepBranchResults();
} // namespace gpu_opt
