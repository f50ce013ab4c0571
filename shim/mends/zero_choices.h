// A pass that keeps the sign of the zero that a choice between two floats gives. It runs before instruction selection.
#pragma once

#include "llvm/Pass.h"

namespace gpu_opt {
/// LLVM selects `x < y ? x : y` as a minimum. Of two zeros that gives the negative one, where the choice gives `y`.
/// This pass hides the comparison from such a choice, unless the two agree, as they do in `x > 0 ? x : 0`.
llvm::Pass *createKeepZeroChoices();
} // namespace gpu_opt
