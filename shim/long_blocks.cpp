#include "long_blocks.h"

#include "llvm/IR/IntrinsicInst.h"

using namespace llvm;

namespace {
constexpr unsigned CALLS_IN_A_BLOCK = 128;

struct CutLongBlocks : FunctionPass {
  static inline char ID;
  CutLongBlocks() : FunctionPass(ID) {}
  StringRef getPassName() const override { return "Cut long blocks"; }

  bool runOnFunction(Function &function) override {
    SmallVector<Instruction *> cuts;
    for (BasicBlock &block : function) {
      unsigned calls = 0;
      for (Instruction &instruction : block)
        if (isa<CallInst>(instruction) && !isa<IntrinsicInst>(instruction) && ++calls % CALLS_IN_A_BLOCK == 0)
          cuts.push_back(&instruction);
    }
    if (cuts.empty())
      return false;
    // An alloca that left the entry block would become dynamic.
    BasicBlock &entry = function.getEntryBlock();
    BasicBlock::iterator start = entry.getFirstNonPHIOrDbgOrAlloca();
    for (Instruction &instruction : make_early_inc_range(make_range(start, entry.end())))
      if (auto *alloca = dyn_cast<AllocaInst>(&instruction); alloca && alloca->isStaticAlloca())
        alloca->moveBefore(start);
    // From the end, so that each instruction moves once.
    for (Instruction *cut : reverse(cuts))
      cut->getParent()->splitBasicBlock(cut);
    return true;
  }
};
} // namespace

Pass *gpu_opt::createCutLongBlocks() { return new CutLongBlocks(); }
