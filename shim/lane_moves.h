// A pass that keeps moves between lanes out of the instructions that cannot take them.
#pragma once

#include "llvm/Pass.h"

namespace gpu_opt {
/// AMD's back end folds a DPP move into the instruction that uses it. For gfx12 it also does so where the result has 64
/// bits, which the chip takes for an illegal instruction. This pass, which goes in front of that one, puts a copy
/// between the two.
llvm::Pass *createKeepLaneMoves();
} // namespace gpu_opt
