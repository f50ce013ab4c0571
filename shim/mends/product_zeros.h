// A pass that keeps the sign of a product that is zero.
#pragma once

#include "llvm/Pass.h"

namespace gpu_opt {
/// For a product of singles that is then rounded to a half, AMD's back end selects a mixed multiply-add with +0 as its
/// addend, which turns -0 into +0. This pass negates that addend. It must follow instruction selection at once, while
/// a zero of the program's own is still in a register. LLVM's pull request 214544 makes it needless.
llvm::Pass *createKeepProductZeros();
} // namespace gpu_opt
