// A pass that keeps the loop of a narrow atomic from working on a stale value.
#pragma once

#include "llvm/Pass.h"

namespace gpu_opt {
/// A back end makes a narrow atomic a loop over the word that holds it. LLVM 22 simplifies that loop while it is half
/// built: if the shift within the word proves to be zero, every iteration computes on the first iteration's value. An atomic that
/// says it starts a word gets no shift. So this pass, which goes in front, gives each the alignment that can be proved.
llvm::Pass *createAlignNarrowAtomics();
} // namespace gpu_opt
