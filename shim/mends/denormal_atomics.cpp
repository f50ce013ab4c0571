// NVIDIA's atomic addition of f32 flushes denormals, in memory and in its operand, everywhere but in shared memory.
// With an operand of 2^-101 or more that changes nothing: a denormal is less than half of the gap to the operand's
// neighbours, and the sum is either zero or no denormal. So only smaller operands, zero among them, take a
// compare-and-swap loop.
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/MDBuilder.h"
#include "llvm/IR/Module.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"

using namespace llvm;

namespace {
constexpr unsigned sharedMemory = 3;
constexpr double leastSafeOperand = 0x1p-101;

bool mayFlush(const AtomicRMWInst &atomic) {
  return atomic.getOperation() == AtomicRMWInst::FAdd && atomic.getType()->isFloatTy() &&
         atomic.getPointerAddressSpace() != sharedMemory && !atomic.getMetadata("gpu_opt.may_flush") &&
         !atomic.getMetadata("gpu_opt.fast_math") &&
         atomic.getFunction()->getDenormalMode(APFloat::IEEEsingle()) == DenormalMode::getIEEE();
}

/// Does what `atomic` would in front of `end`, and returns the old value.
Value *addExactly(const AtomicRMWInst &atomic, Instruction *end) {
  IRBuilder<> builder(end);
  Value *pointer = atomic.getOperand(0), *operand = atomic.getOperand(1);
  // Nearly always so small an operand changes nothing. Then reading is enough, and threads do not contend.
  LoadInst *seen = builder.CreateAlignedLoad(atomic.getType(), pointer, atomic.getAlign(), atomic.isVolatile());
  seen->setAtomic(AtomicOrdering::Monotonic, atomic.getSyncScopeID());
  auto bitsOf = [&](Value *number) { return builder.CreateBitCast(number, builder.getInt32Ty()); };
  Value *changes = builder.CreateICmpNE(bitsOf(builder.CreateFAdd(seen, operand)), bitsOf(seen));
  builder.SetInsertPoint(SplitBlockAndInsertIfThen(changes, end->getIterator(), /*Unreachable=*/false));
  // There is no instruction that subtracts, so the back end makes a loop of this.
  AtomicRMWInst *subtraction =
      builder.CreateAtomicRMW(AtomicRMWInst::FSub, pointer, builder.CreateFNeg(operand), atomic.getAlign(),
                              AtomicOrdering::Monotonic, atomic.getSyncScopeID());
  builder.SetInsertPoint(end);
  PHINode *old = builder.CreatePHI(atomic.getType(), 2);
  old->addIncoming(seen, seen->getParent());
  old->addIncoming(subtraction, subtraction->getParent());
  return old;
}

void keepDenormals(AtomicRMWInst *atomic) {
  Value *operand = atomic->getValOperand();
  auto *constant = dyn_cast<ConstantFP>(operand);
  if (constant && std::abs(constant->getValueAPF().convertToFloat()) >= leastSafeOperand)
    return;
  IRBuilder<> builder(atomic);
  Value *isSmall = builder.CreateFCmpOLT(builder.CreateUnaryIntrinsic(Intrinsic::fabs, operand),
                                         ConstantFP::get(operand->getType(), leastSafeOperand));
  Instruction *endOfSmall, *endOfLarge;
  MDNode *rarely = MDBuilder(atomic->getContext()).createUnlikelyBranchWeights();
  SplitBlockAndInsertIfThenElse(isSmall, atomic->getIterator(), &endOfSmall, &endOfLarge, rarely);
  PHINode *old = PHINode::Create(atomic->getType(), 2, "", atomic->getIterator());
  atomic->replaceAllUsesWith(old);
  atomic->moveBefore(endOfLarge->getIterator());
  old->addIncoming(atomic, atomic->getParent());
  Value *exact = addExactly(*atomic, endOfSmall);
  old->addIncoming(exact, endOfSmall->getParent());
}
} // namespace

extern "C" void gpuOptModuleKeepAtomicDenormals(Module *module) {
  SmallVector<AtomicRMWInst *> additions;
  for (Function &function : *module)
    for (Instruction &instruction : instructions(function))
      if (auto *atomic = dyn_cast<AtomicRMWInst>(&instruction); atomic && mayFlush(*atomic))
        additions.push_back(atomic);
  for_each(additions, keepDenormals);
}
