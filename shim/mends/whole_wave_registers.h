// A pass that keeps whole-wave code out of the registers that hold inactive lanes' values.
#pragma once

#include "llvm/Pass.h"

namespace gpu_opt {
/// AMD's back end sets registers aside for what whole-wave code writes, but only if they must be VGPRs. A result that
/// could also go to an accumulator gets an ordinary register, where it overwrites what the inactive lanes keep there.
/// This pass, which goes in front of that one, confines such results to VGPRs.
llvm::Pass *createConfineWholeWaveResults();
} // namespace gpu_opt
