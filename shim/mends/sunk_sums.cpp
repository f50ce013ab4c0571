#include "sunk_sums.h"

#include "llvm/Analysis/DomTreeUpdater.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"

using namespace llvm;

PreservedAnalyses gpu_opt::RunWithoutSinking::run(Function &function, FunctionAnalysisManager &analyses) {
  auto isBarrier = [](Instruction &it) {
    auto *call = dyn_cast<IntrinsicInst>(&it);
    return call && call->isConvergent() && call->mayWriteToMemory();
  };
  if (function.size() == 1 || none_of(instructions(function), isBarrier))
    return passes.run(function, analyses);
  SmallVector<BasicBlock *> ends;
  for (BasicBlock &block : function)
    if (isa<ReturnInst>(block.getTerminator()))
      ends.push_back(&block);
  for (BasicBlock *&end : ends)
    end = SplitBlock(end, end->getTerminator(), analyses.getCachedResult<DominatorTreeAnalysis>(function));
  PreservedAnalyses preserved = passes.run(function, analyses);
  DomTreeUpdater updater(analyses.getCachedResult<DominatorTreeAnalysis>(function), DomTreeUpdater::UpdateStrategy::Eager);
  for (BasicBlock *end : ends)
    MergeBlockIntoPredecessor(end, &updater);
  return preserved;
}
