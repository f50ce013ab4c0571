// Runs a piece of a selection graph on random numbers, to tell whether a rewrite of it has kept its value.
#pragma once

#include "llvm/CodeGen/SelectionDAG.h"

namespace gpu_opt {
/// Whether two integers of one type agree on every sample. It knows the operations that move bytes, and with
/// `followsSums` also sums and products; any other result is an independent unknown. So it may say no of equal values.
bool agreeOnSamples(llvm::SelectionDAG &graph, llvm::SDValue before, llvm::SDValue after, bool followsSums);
} // namespace gpu_opt
