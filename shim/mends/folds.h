// Passes that keep AMD's back end from folding an instruction into a user that cannot take it. Each goes in front of the
// pass that folds, and puts a copy between the two.
#pragma once

#include "llvm/Pass.h"

namespace gpu_opt {
/// A DPP move is folded into the instruction that uses it. For gfx12 that is also done where the result has 64 bits,
/// which the chip takes for an illegal instruction.
llvm::Pass *createKeepLaneMoves();

/// The choice of a byte or half of a word is folded into an SDWA operand. A float operand cannot extend a sign, so it
/// gets zeros in the sign's place. And a sign that was extended to 16 bits is extended to 32 for a wider user.
llvm::Pass *createKeepSignExtensions();
} // namespace gpu_opt
