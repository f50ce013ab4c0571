// A pass that keeps each lane's own result of a loop.
#pragma once

#include "llvm/IR/PassManager.h"

namespace gpu_opt {
/// A value can be the same for all lanes within a loop, and yet differ after it, because lanes leave at different
/// turns. AMD's back end holds such a value in a scalar register and copies it to a vector register in each turn, but
/// may then fold that copy into a use after the loop, which gives every lane the last turn's value. This pass sends
/// the value through empty assembly within the loop, which cannot be folded.
struct PinLoopResults : llvm::PassInfoMixin<PinLoopResults> {
  static constexpr llvm::StringLiteral pipelineName = "pin-loop-results";
  llvm::PreservedAnalyses run(llvm::Function &function, llvm::FunctionAnalysisManager &analyses);
};
} // namespace gpu_opt
