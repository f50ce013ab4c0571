// A pass that keeps the time of a long row of calls, such as launches, in step with its length.
#pragma once

#include "llvm/Pass.h"

namespace gpu_opt {
/// Cuts each block that has hundreds of calls. Within one block, the register allocator's time grows with the square of
/// the calls that a value lives across.
llvm::Pass *createCutLongBlocks();
} // namespace gpu_opt
