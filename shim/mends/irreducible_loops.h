// A pass that prepares loops with several entries for AMD's back end. It runs before `fix-irreducible`.
#pragma once

#include "llvm/Pass.h"

namespace gpu_opt {
/// LLVM sends a loop's entries and back edges through one new header. If a block has a back edge and also an edge to
/// another entry, the second edge stays as it is, and yet loses the values that it passes. This pass gives each edge of
/// such a function a block of its own.
llvm::Pass *createSplitIrreducibleEdges();
} // namespace gpu_opt
