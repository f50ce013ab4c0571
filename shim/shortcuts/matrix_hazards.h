// Spares an AMD function that has no matrix or dot instruction the search for hazards that follow one.
//
// For each operand of each candidate, the last scheduler looks back over 19 instructions, twice or more.
#pragma once

#include "llvm/Pass.h"

namespace gpu_opt {
/// This must run once no pass will select another instruction.
llvm::Pass *createMarkPlainArithmetic();
} // namespace gpu_opt
