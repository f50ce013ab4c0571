// A pass that keeps spilled scalar registers alive from one turn of a loop to the next.
#pragma once

#include "llvm/Pass.h"

namespace gpu_opt {
/// AMD's back end spills scalar registers into the lanes of a vector register, which it declares undefined in front of
/// the first spill. Within a loop, that loses what the last turn left there. This gives a pass that moves such
/// declarations out of loops if `last` is the pass that makes them, and otherwise null.
llvm::Pass *keepSpillLanesAfter(const llvm::Pass &last);
} // namespace gpu_opt
