// Keeps a back end's own rewrites of the selection graph from the operations that they get wrong. They have no
// switches, and a guard in LLVM IR would miss the shapes that arise only during selection, so their one entry point is
// overridden.
#pragma once

#include "llvm/Pass.h"

namespace gpu_opt {
/// A pass that goes in front of instruction selection.
llvm::Pass *createGuardCombines();
} // namespace gpu_opt
