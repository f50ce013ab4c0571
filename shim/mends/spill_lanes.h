// A pass that keeps spilled scalar registers alive from one iteration of a loop to the next.
#pragma once

#include "llvm/Pass.h"

namespace gpu_opt {
/// AMD's back end spills scalar registers into the lanes of a vector register, which it declares undefined in front of
/// the first spill. Within a loop, that loses what the last iteration left there. This pass, which goes after the one
/// that makes such declarations, moves them out of loops.
llvm::Pass *createKeepSpillLanes();
} // namespace gpu_opt
