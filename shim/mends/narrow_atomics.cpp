#include "narrow_atomics.h"
#include "pass.h"

#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Instructions.h"
#include "llvm/Transforms/Utils/Local.h"

using namespace gpu_opt;
using namespace llvm;

namespace {
struct AlignNarrowAtomics : FunctionMend {
  AlignNarrowAtomics() : FunctionMend("narrow-atomics") {}

  void getAnalysisUsage(AnalysisUsage &usage) const override { usage.setPreservesAll(); }

  bool mend(Function &function) override {
    const Align word(4);
    bool changed = false;
    for (Instruction &instruction : instructions(function)) {
      auto *atomic = dyn_cast<AtomicRMWInst>(&instruction);
      if (!atomic || atomic->getAlign() >= word)
        continue;
      if (getKnownAlignment(atomic->getPointerOperand(), function.getDataLayout(), atomic) >= word) {
        atomic->setAlignment(word);
        changed = true;
      }
    }
    return changed;
  }
};
} // namespace

Pass *gpu_opt::createAlignNarrowAtomics() { return new AlignNarrowAtomics; }
