// A pass that keeps each lane's own result of a loop.
#pragma once

#include "llvm/Pass.h"

namespace gpu_opt {
/// A value can be the same for all lanes within a loop, and yet differ after it, because lanes leave at different
/// iterations. AMD's back end holds such a value in a scalar register and copies it to a vector register in each iteration, but
/// may then fold that copy into a use after the loop, which gives every lane the last iteration's value. This pass sends
/// the value through empty assembly within the loop, which cannot be folded.
///
/// It must follow the back end's passes that sink instructions out of loops, which makes more such values.
llvm::Pass *createPinLoopResults();
} // namespace gpu_opt
