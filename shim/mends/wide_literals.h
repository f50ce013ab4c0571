// A pass that keeps AMD's constants of 64 bits whole. It runs before `reg-usage-propagation`, which is after the last
// folding of operands.
#pragma once

#include "llvm/Pass.h"

namespace gpu_opt {
/// LLVM folds such a constant into a copy between scalar registers, and makes a move of it. That holds a literal of
/// only 32 bits, so the encoder drops the upper half. This pass goes back to the move that is split in two if need be.
llvm::Pass *createSplitWideLiterals();
} // namespace gpu_opt
