#include "float_atomics.h"
#include "pass.h"

#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Instructions.h"

using namespace gpu_opt;
using namespace llvm;

namespace {
/// The operations to hide, each with the metadata that stands for it meanwhile.
constexpr std::pair<AtomicRMWInst::BinOp, StringLiteral> marks[] = {
    {AtomicRMWInst::FAdd, "gpu_opt.fadd"},
    {AtomicRMWInst::FSub, "gpu_opt.fsub"},
};

void hide(AtomicRMWInst &atomic) {
  if (!activeMends.isOn("merged-float-atomics") || atomic.getMetadata("gpu_opt.fast_math"))
    return;
  for (auto [operation, mark] : marks)
    if (atomic.getOperation() == operation) {
      atomic.setOperation(AtomicRMWInst::Xchg);
      atomic.setMetadata(mark, MDNode::get(atomic.getContext(), {}));
    }
}

void restore(AtomicRMWInst &atomic) {
  for (auto [operation, mark] : marks)
    if (atomic.getMetadata(mark)) {
      atomic.setOperation(operation);
      atomic.setMetadata(mark, nullptr);
    }
}

struct EditAtomics : FunctionMend {
  void (*edit)(AtomicRMWInst &);
  explicit EditAtomics(void (*edit)(AtomicRMWInst &)) : FunctionMend("merged-float-atomics"), edit(edit) {}

  void getAnalysisUsage(AnalysisUsage &usage) const override { usage.setPreservesAll(); }

  bool mend(Function &function) override {
    bool hasAny = false;
    for (Instruction &instruction : instructions(function))
      if (auto *atomic = dyn_cast<AtomicRMWInst>(&instruction)) {
        edit(*atomic);
        hasAny = true;
      }
    return hasAny;
  }
};
} // namespace

Pass *gpu_opt::createHideFloatAtomics() { return new EditAtomics(hide); }

Pass *gpu_opt::createRestoreFloatAtomics() { return new EditAtomics(restore); }
