#include "zero_choices.h"
#include "pass.h"

#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/PatternMatch.h"

using namespace gpu_opt;
using namespace llvm;
using namespace llvm::PatternMatch;

namespace {
bool mayChangeZero(SelectInst &choice) {
  if (!choice.getType()->isFPOrFPVectorTy() || choice.hasNoSignedZeros())
    return false;
  Value *left, *right;
  SelectPatternFlavor flavor = matchSelectPattern(&choice, left, right).Flavor;
  if (flavor != SPF_FMINNUM && flavor != SPF_FMAXNUM)
    return false;
  if (match(left, m_NonZeroFP()) || match(right, m_NonZeroFP()))
    return false;
  bool tieIsTrue = CmpInst::isNonStrictPredicate(cast<CmpInst>(choice.getCondition())->getPredicate());
  Value *atTie = tieIsTrue ? choice.getTrueValue() : choice.getFalseValue();
  return flavor == SPF_FMAXNUM ? !match(atTie, m_PosZeroFP()) : !match(atTie, m_NegZeroFP());
}

struct KeepZeroChoices : FunctionMend {
  KeepZeroChoices() : FunctionMend("chosen-zeros") {}

  /// What is added is used only within its block, and the selection's own analyses cannot be run again here.
  void getAnalysisUsage(AnalysisUsage &usage) const override { usage.setPreservesAll(); }

  bool mend(Function &function) override {
    bool changed = false;
    for (Instruction &instruction : instructions(function)) {
      auto *choice = dyn_cast<SelectInst>(&instruction);
      if (choice && mayChangeZero(*choice)) {
        choice->setCondition(new FreezeInst(choice->getCondition(), "", choice->getIterator()));
        changed = true;
      }
    }
    return changed;
  }
};
} // namespace

Pass *gpu_opt::createKeepZeroChoices() { return new KeepZeroChoices; }
