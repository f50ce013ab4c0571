#include "branch_results.h"
#include "pass.h"

#include "llvm/Analysis/TargetTransformInfo.h"
#include "llvm/IR/Instructions.h"

using namespace gpu_opt;
using namespace llvm;

namespace {
bool hasFreeResult(BasicBlock &block, const TargetTransformInfo &costs) {
  BasicBlock *join = block.getSingleSuccessor();
  return join && any_of(join->phis(), [&](PHINode &phi) {
           auto *result = dyn_cast<Instruction>(phi.getIncomingValueForBlock(&block));
           return result && result->getParent() == &block && !isa<PHINode>(result) &&
                  costs.getInstructionCost(result, TargetTransformInfo::TCK_Latency) == 0;
         });
}

struct KeepBranchResults : FunctionMend {
  KeepBranchResults() : FunctionMend("branch-results") {}

  void getAnalysisUsage(AnalysisUsage &usage) const override { usage.addRequired<TargetTransformInfoWrapperPass>(); }

  bool mend(Function &function) override {
    const TargetTransformInfo &costs = getAnalysis<TargetTransformInfoWrapperPass>().getTTI(function);
    SmallVector<BasicBlock *> branches;
    for (BasicBlock &block : function)
      if (hasFreeResult(block, costs))
        branches.push_back(&block);
    for (BasicBlock *branch : branches)
      branch->splitBasicBlock(branch->getTerminator());
    return !branches.empty();
  }
};
} // namespace

Pass *gpu_opt::createKeepBranchResults() { return new KeepBranchResults; }
