// A pass that gives AMD's whole-wave code constants of its own. It runs before `reg-usage-propagation`, which is after
// the last merging of equal instructions.
#pragma once

#include "llvm/Pass.h"

namespace gpu_opt {
/// LLVM runs all that feeds whole-wave code on every lane. If other code uses such a value too, its register may also
/// be the one in which the inactive lanes keep something else, and that is overwritten. This pass computes the value
/// twice.
llvm::Pass *createCopyWholeWaveConstants();
} // namespace gpu_opt
