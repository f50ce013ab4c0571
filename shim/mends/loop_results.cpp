#include "loop_results.h"
#include "pass.h"

#include "llvm/Analysis/CycleAnalysis.h"
#include "llvm/Analysis/UniformityAnalysis.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/InstIterator.h"

using namespace gpu_opt;
using namespace llvm;

namespace {
/// Flags are not among these: they are masks of lanes, which the back end merges in each iteration.
bool fitsVectorRegisters(Type *type, const DataLayout &layout) {
  if (type->isPointerTy())
    return layout.getTypeSizeInBits(type) <= 64;
  return type->isFPOrFPVectorTy() || (type->isIntOrIntVectorTy() && !type->isIntOrIntVectorTy(1));
}

Value *pinInRegister(IRBuilder<> &builder, Value *value) {
  auto *signature = FunctionType::get(value->getType(), {value->getType()}, false);
  CallInst *call = builder.CreateCall(InlineAsm::get(signature, "", "=v,0", false), {value});
  // This keeps it from being sunk out of the loop.
  call->setConvergent();
  return call;
}

/// The assembly takes whole registers, so a number goes through it word by word.
Value *pin(IRBuilder<> &builder, Value *value) {
  if (value->getType()->isPointerTy())
    return pinInRegister(builder, value);
  unsigned bits = value->getType()->getPrimitiveSizeInBits(), count = divideCeil(bits, 32);
  Type *exact = builder.getIntNTy(bits), *padded = builder.getIntNTy(32 * count);
  Value *words = builder.CreateZExt(builder.CreateBitCast(value, exact), padded);
  words = builder.CreateBitCast(words, FixedVectorType::get(builder.getInt32Ty(), count));
  for (unsigned n = 0; n < count; n++)
    words = builder.CreateInsertElement(words, pinInRegister(builder, builder.CreateExtractElement(words, n)), n);
  return builder.CreateBitCast(builder.CreateTrunc(builder.CreateBitCast(words, padded), exact), value->getType());
}

bool pinResults(Function &function, const UniformityInfo &uniformity) {
  // All are found before anything changes, since the analysis takes a new instruction for a uniform one.
  SmallVector<std::pair<Instruction *, SmallVector<Use *>>> results;
  for (Instruction &result : instructions(function)) {
    if (uniformity.isDivergent(&result) || !fitsVectorRegisters(result.getType(), function.getDataLayout()))
      continue;
    SmallVector<Use *> laterUses;
    for (Use &use : result.uses())
      if (uniformity.isDivergentUse(use))
        laterUses.push_back(&use);
    if (!laterUses.empty() && result.getInsertionPointAfterDef())
      results.emplace_back(&result, std::move(laterUses));
  }

  for (auto &[result, laterUses] : results) {
    IRBuilder<> builder(result->getParent(), *result->getInsertionPointAfterDef());
    builder.SetCurrentDebugLocation(result->getDebugLoc());
    Value *pinned = pin(builder, result);
    for (Use *use : laterUses)
      use->set(pinned);
  }
  return !results.empty();
}

struct PinLoopResults : FunctionMend {
  PinLoopResults() : FunctionMend("loop-results") {}

  void getAnalysisUsage(AnalysisUsage &usage) const override {
    usage.addRequired<CycleInfoWrapperPass>();
    usage.addRequired<UniformityInfoWrapperPass>();
    usage.setPreservesCFG();
  }

  bool mend(Function &function) override {
    return !getAnalysis<CycleInfoWrapperPass>().getResult().toplevel_cycles().empty() &&
           pinResults(function, getAnalysis<UniformityInfoWrapperPass>().getUniformityInfo());
  }
};
} // namespace

Pass *gpu_opt::createPinLoopResults() { return new PinLoopResults; }
