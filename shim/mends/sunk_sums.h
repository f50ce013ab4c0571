// A pass of the optimizer that keeps an unrolled product's sums beside their factors.
#pragma once

#include "llvm/IR/PassManager.h"

namespace gpu_opt {
/// Instcombine moves a value that only the last block uses into that block, even past barriers, where the loads that it
/// came from cannot follow. So all of an unrolled product's factors would stay in registers until the end. While the
/// passes run, the last block is an empty one.
struct RunWithoutSinking : llvm::PassInfoMixin<RunWithoutSinking> {
  llvm::FunctionPassManager passes;

  llvm::PreservedAnalyses run(llvm::Function &function, llvm::FunctionAnalysisManager &analyses);
};
} // namespace gpu_opt
