// Gives a short kernel that is mostly index arithmetic a second body, which does that in 32 bits. A thread takes it if
// the sizes, the strides and its own indices are all small enough for no result to need more.
#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/PostOrderIterator.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/Analysis/CFG.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/CFG.h"
#include "llvm/IR/ConstantRange.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/MDBuilder.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/KnownBits.h"
#include "llvm/Transforms/Utils/Cloning.h"

#include <numeric>

using namespace llvm;

namespace {
/// In a longer kernel, indices are a small part of the work.
constexpr unsigned mostInstructions = 300;
/// The bits that may be tested for: those of a sum of sizes, and those of a sum of their products.
constexpr unsigned limits[] = {29, 15};
/// What a 32-bit operation saves, and what the test costs, in halves of an instruction. It must gain twice its cost.
constexpr unsigned gainOfSum = 2, gainOfProduct = 6, gainOfAddress = 4, costOfInput = 3, costOfBranch = 6;

bool isIndex(const Value *value) { return value->getType()->isIntegerTy(64); }

bool fits32Bits(const ConstantRange &range) { return range.getMinSignedBits() <= 32; }

/// This is what the optimizer makes of `max(i - 1, 0)`.
bool isClampedDifference(const Instruction &it) {
  auto *intrinsic = dyn_cast<IntrinsicInst>(&it);
  return intrinsic && intrinsic->getIntrinsicID() == Intrinsic::usub_sat;
}

bool isSuitable(Function &function) {
  if (!function.hasKernelCallingConv() || function.isDeclaration() || function.getInstructionCount() > mostInstructions)
    return false;
  // Threads may take different bodies, so none may wait for another.
  auto cannotBeCopied = [](Instruction &it) {
    auto *call = dyn_cast<CallBase>(&it);
    return isa<AllocaInst>(it) || (call && (call->isConvergent() || !isa<IntrinsicInst>(call)));
  };
  SmallVector<std::pair<const BasicBlock *, const BasicBlock *>> backEdges;
  FindFunctionBackedges(function, backEdges);
  return backEdges.empty() && any_of(function.args(), [](Argument &it) { return isIndex(&it) && !it.use_empty(); }) &&
         none_of(instructions(function), cannotBeCopied);
}

/// The instructions that depend only on the launch, and are not negative. Past the first block, sums of indices are
/// left out.
SetVector<Instruction *> launchIndicesOf(Function &function) {
  SetVector<Instruction *> found;
  for (Instruction &it : instructions(function)) {
    if (!it.getParent()->isEntryBlock() && (isa<PHINode>(it) || (isIndex(&it) && !isa<CastInst>(it))))
      continue;
    auto isKnown = [&](Value *operand) {
      return isa<Constant>(operand) || found.contains(dyn_cast<Instruction>(operand));
    };
    bool isFixed = it.mayReadFromMemory() ? it.hasMetadata(LLVMContext::MD_invariant_load) : !it.mayHaveSideEffects();
    if (isFixed && !it.isTerminator() && isSafeToSpeculativelyExecute(&it) && all_of(it.operand_values(), isKnown) &&
        (!isIndex(&it) || computeKnownBits(&it, it.getDataLayout()).isNonNegative()))
      found.insert(&it);
  }
  return found;
}

/// An address as a pointer, and a number of units from it.
struct Offset {
  Value *root;
  uint64_t unit;
  SmallMapVector<Value *, APInt, 4> indices;
  /// In bytes.
  APInt constant;
};

/// What fits 32 bits if the inputs fit `bits`.
struct Plan {
  unsigned bits;
  DenseMap<Value *, ConstantRange> ranges;
  SmallVector<Instruction *> narrowed;
  SmallVector<std::pair<Use *, Offset>> addresses;
  /// Those that must be tested.
  SetVector<Value *> inputs;
  unsigned gain = 0;

  const SetVector<Instruction *> &launchIndices;

  Plan(Function &function, const SetVector<Instruction *> &launchIndices, unsigned bits)
      : bits(bits), launchIndices(launchIndices) {
    for (BasicBlock *block : ReversePostOrderTraversal<Function *>(&function))
      for (Instruction &it : *block) {
        if (isa<LoadInst, StoreInst, AtomicRMWInst>(it))
          planAddress(it.getOperandUse(isa<StoreInst>(it)));
        else if (!launchIndices.contains(&it))
          planOperation(it);
      }
  }

  bool isInput(Value *value) const {
    return isa<Argument>(value) || launchIndices.contains(dyn_cast<Instruction>(value));
  }

  std::optional<ConstantRange> rangeOf(Value *value) const {
    if (!isIndex(value))
      return std::nullopt;
    if (auto *constant = dyn_cast<ConstantInt>(value); constant && constant->getValue().isSignedIntN(32))
      return ConstantRange(constant->getValue());
    if (isInput(value))
      return ConstantRange(APInt(64, 0), APInt(64, uint64_t(1) << bits));
    auto known = ranges.find(value);
    return known == ranges.end() ? std::nullopt : std::optional(known->second);
  }

  void planOperation(Instruction &it) {
    if (!isa<BinaryOperator, ICmpInst, SelectInst, MinMaxIntrinsic>(it) && !isClampedDifference(it))
      return;
    Value *operands[] = {it.getOperand(isa<SelectInst>(it)), it.getOperand(isa<SelectInst>(it) + 1)};
    std::optional<ConstantRange> left = rangeOf(operands[0]), right = rangeOf(operands[1]);
    if (!left || !right)
      return;
    if (!isa<ICmpInst>(it)) {
      ConstantRange range = left->unionWith(*right, ConstantRange::Signed);
      if (auto *intrinsic = dyn_cast<IntrinsicInst>(&it))
        range = ConstantRange::intrinsic(intrinsic->getIntrinsicID(), {*left, *right});
      if (auto *binary = dyn_cast<BinaryOperator>(&it))
        range = left->binaryOp(binary->getOpcode(), *right);
      bool readsHighBits = it.isIntDivRem() || it.getOpcode() == Instruction::LShr || isClampedDifference(it);
      bool shiftsTooFar = it.isShift() && right->getUnsignedMax().uge(31);
      if (!fits32Bits(range) || shiftsTooFar ||
          (readsHighBits && !(left->isAllNonNegative() && right->isAllNonNegative())))
        return;
      ranges.try_emplace(&it, range);
    }
    narrowed.push_back(&it);
    inputs.insert_range(make_filter_range(operands, [&](Value *operand) { return isInput(operand); }));
    gain += it.getOpcode() == Instruction::Mul || it.isIntDivRem() ? gainOfProduct : gainOfSum;
  }

  void planAddress(Use &address) {
    const DataLayout &layout = cast<Instruction>(address.getUser())->getDataLayout();
    if (layout.getIndexTypeSizeInBits(address->getType()) != 64)
      return;
    Offset offset{address, 0, {}, APInt(64, 0)};
    for (GEPOperator *step; (step = dyn_cast<GEPOperator>(offset.root)); offset.root = step->getPointerOperand())
      if (!step->collectOffset(layout, 64, offset.indices, offset.constant))
        return;
    for (auto &[index, scale] : offset.indices) {
      if (!scale.isStrictlyPositive() || !scale.isIntN(24))
        return;
      offset.unit = std::gcd(offset.unit, scale.getZExtValue());
    }
    ConstantRange sum(APInt(64, 0));
    for (auto &[index, scale] : offset.indices) {
      std::optional<ConstantRange> range = rangeOf(index);
      if (!range)
        return;
      sum = sum.add(range->multiply(ConstantRange(scale.udiv(offset.unit))));
    }
    if (offset.indices.empty() || !fits32Bits(sum))
      return;
    inputs.insert_range(
        make_filter_range(make_first_range(offset.indices), [&](Value *index) { return isInput(index); }));
    gain += gainOfAddress;
    addresses.emplace_back(&address, std::move(offset));
  }

  bool isWorthIt() const { return gain >= 2 * (costOfInput * inputs.size() + costOfBranch); }

  /// Makes the changes. `start` is where the body begins.
  void apply(Instruction *start) const {
    IRBuilder<> builder(start);
    DenseMap<Value *, Value *> lows;
    for (Value *input : inputs)
      lows[input] = builder.CreateTrunc(input, builder.getInt32Ty());
    auto low = [&](Value *wide) {
      return isa<Constant>(wide) ? builder.CreateTrunc(wide, builder.getInt32Ty()) : lows.lookup(wide);
    };
    auto widened = [&](Value *narrow) { return builder.CreateSExt(narrow, builder.getInt64Ty()); };

    SmallVector<std::pair<Instruction *, Value *>> replacements;
    for (Instruction *it : narrowed) {
      builder.SetInsertPoint(it);
      Value *left = low(it->getOperand(isa<SelectInst>(it))), *right = low(it->getOperand(isa<SelectInst>(it) + 1));
      if (auto *comparison = dyn_cast<ICmpInst>(it))
        lows[it] = builder.CreateICmp(comparison->getPredicate(), left, right);
      else if (auto *intrinsic = dyn_cast<IntrinsicInst>(it))
        lows[it] = builder.CreateBinaryIntrinsic(intrinsic->getIntrinsicID(), left, right);
      else if (auto *binary = dyn_cast<BinaryOperator>(it))
        lows[it] = builder.CreateBinOp(binary->getOpcode(), left, right);
      else
        lows[it] = builder.CreateSelect(it->getOperand(0), left, right);
      replacements.emplace_back(it, isIndex(it) ? widened(lows[it]) : lows[it]);
    }
    for (const auto &[address, offset] : addresses) {
      builder.SetInsertPoint(cast<Instruction>(address->getUser()));
      Value *sum = nullptr;
      for (const auto &[index, scale] : offset.indices) {
        uint64_t units = scale.getZExtValue() / offset.unit;
        Value *term = units == 1 ? low(index) : builder.CreateMul(low(index), builder.getInt32(units));
        sum = sum ? builder.CreateAdd(sum, term) : term;
      }
      Value *element = builder.CreateGEP(ArrayType::get(builder.getInt8Ty(), offset.unit), offset.root, widened(sum));
      address->set(offset.constant.isZero() ? element : builder.CreatePtrAdd(element, builder.getInt(offset.constant)));
    }
    for (auto [old, replacement] : replacements)
      old->replaceAllUsesWith(replacement);
  }
};

bool narrow(Function &function) {
  if (!isSuitable(function))
    return false;
  SetVector<Instruction *> launchIndices = launchIndicesOf(function);
  Plan plans[] = {{function, launchIndices, limits[0]}, {function, launchIndices, limits[1]}};
  const Plan &plan = plans[plans[1].gain > plans[0].gain];
  if (!plan.isWorthIt())
    return false;

  SmallVector<BasicBlock *> body(make_pointer_range(function));
  BasicBlock *entry = BasicBlock::Create(function.getContext(), "", &function, body.front());
  for (Instruction *it : launchIndices)
    it->moveBefore(*entry, entry->end());
  ValueToValueMapTy copies;
  SmallVector<BasicBlock *> wideBody;
  for (BasicBlock *block : body) {
    wideBody.push_back(CloneBasicBlock(block, copies, "", &function));
    copies[block] = wideBody.back();
  }
  remapInstructionsInBlocks(wideBody, copies);

  IRBuilder<> builder(entry);
  Value *bits = builder.getInt64(0);
  for (Value *input : plan.inputs)
    bits = builder.CreateOr(input, bits);
  Value *areSmall = builder.CreateICmpULT(bits, builder.getInt64(uint64_t(1) << plan.bits));
  builder.CreateCondBr(areSmall, body.front(), wideBody.front(),
                       MDBuilder(function.getContext()).createLikelyBranchWeights());
  plan.apply(&body.front()->front());
  return true;
}
} // namespace

/// Returns whether it has changed anything. It leaves the 64-bit arithmetic that it has replaced unused.
extern "C" bool gpuOptModuleNarrowIndices(Module *module) {
  bool hasChanged = false;
  for (Function &function : *module)
    hasChanged |= narrow(function);
  return hasChanged;
}
