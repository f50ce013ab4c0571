// Takes a vector access whole wherever a test at run time allows, and leaves the back end to split it otherwise.
//
// Most addresses are sums of a function's arguments and of multiples of the access's size. Those arguments are then
// tested once, at the function's start. Neighbouring accesses share one branch, and only they are in its two arms.
#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/MDBuilder.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/PatternMatch.h"
#include "llvm/Support/KnownBits.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"

#include <map>

using namespace llvm;
using namespace llvm::PatternMatch;

namespace {
constexpr uint64_t widestAccess = 16;
/// Longer vectors are not worth a second copy of their code.
constexpr unsigned mostElements = 64;
/// Accesses that share a branch wait for the last of them, and keep their values in registers meanwhile.
constexpr unsigned mostInGroup = 8, longestGap = 40;
/// How many values may be looked at for one address.
constexpr unsigned mostSteps = 200;

/// For some values, how many of their low bits must be zero.
using Needs = SmallMapVector<Value *, unsigned, 4>;

/// From the best to the worst.
enum class Outlook { DecidedByArguments, Unknown, MostlyMisaligned };

/// Finds out what makes an address aligned.
struct Tracer {
  const DataLayout &layout;
  Needs arguments;
  SmallDenseSet<std::pair<Value *, unsigned>> phis;
  unsigned steps = 0;

  unsigned knownZeros(Value *value) { return computeKnownBits(value, layout).countMinTrailingZeros(); }

  template <typename Values> Outlook traceAll(Values &&values, int zeros) {
    Outlook worst = Outlook::DecidedByArguments;
    for (Value *value : values)
      worst = std::max(worst, trace(value, zeros));
    return worst;
  }

  Outlook traceAddress(GEPOperator &address, int zeros) {
    unsigned bits = layout.getIndexTypeSizeInBits(address.getType());
    SmallMapVector<Value *, APInt, 4> indices;
    APInt constant(bits, 0);
    if (!address.collectOffset(layout, bits, indices, constant))
      return Outlook::Unknown;
    Outlook worst =
        int(constant.countr_zero()) < zeros ? Outlook::MostlyMisaligned : trace(address.getPointerOperand(), zeros);
    for (auto &[index, scale] : indices)
      worst = std::max(worst, trace(index, zeros - scale.countr_zero()));
    return worst;
  }

  /// One factor is enough. An argument, such as a stride, is the likeliest.
  Outlook traceProduct(Value *first, Value *second, int zeros) {
    if (isa<Argument>(second))
      std::swap(first, second);
    return trace(first, zeros - knownZeros(second));
  }

  /// Notes in `arguments` what gives `value` at least `zeros` low bits of zero.
  Outlook trace(Value *value, int zeros) {
    if (zeros <= 0 || int(knownZeros(value)) >= zeros)
      return Outlook::DecidedByArguments;
    if (isa<Argument>(value)) {
      arguments[value] = std::max<unsigned>(arguments[value], zeros);
      return Outlook::DecidedByArguments;
    }
    if (isa<ConstantInt>(value))
      return Outlook::MostlyMisaligned;
    auto *operation = dyn_cast<Operator>(value);
    if (!operation || ++steps > mostSteps)
      return Outlook::Unknown;
    uint64_t distance;
    switch (operation->getOpcode()) {
    case Instruction::GetElementPtr:
      return traceAddress(*cast<GEPOperator>(operation), zeros);
    case Instruction::Add:
    case Instruction::Sub:
    case Instruction::Or:
    case Instruction::Xor:
    case Instruction::ZExt:
    case Instruction::SExt:
    case Instruction::Trunc:
    case Instruction::AddrSpaceCast:
      return traceAll(operation->operand_values(), zeros);
    case Instruction::Select:
      return traceAll(drop_begin(operation->operand_values()), zeros);
    case Instruction::PHI:
      // What a loop carries is aligned if it starts so and stays so.
      return phis.insert({value, zeros}).second ? traceAll(operation->operand_values(), zeros)
                                                : Outlook::DecidedByArguments;
    case Instruction::Mul:
      return traceProduct(operation->getOperand(0), operation->getOperand(1), zeros);
    case Instruction::Shl:
      return match(operation->getOperand(1), m_ConstantInt(distance)) && distance < 64
                 ? trace(operation->getOperand(0), zeros - distance)
                 : Outlook::Unknown;
    }
    if (auto *extreme = dyn_cast<MinMaxIntrinsic>(value))
      return traceAll(extreme->args(), zeros);
    // A thread's or a block's number takes every value.
    auto *call = dyn_cast<IntrinsicInst>(value);
    return call && call->arg_empty() ? Outlook::MostlyMisaligned : Outlook::Unknown;
  }
};

/// A load or a store of a vector that could be faster.
struct Access {
  Instruction *instruction;
  Value *address;
  /// Null for a load.
  Value *stored;
  /// Null if it has none.
  Value *mask;
  Align alignment;
  /// What makes the address that well aligned.
  Needs needs;

  Type *type() const { return (stored ? stored : instruction)->getType(); }
};

std::optional<Access> asVectorAccess(Instruction &instruction) {
  if (auto *load = dyn_cast<LoadInst>(&instruction); load && load->isSimple())
    return Access{load, load->getPointerOperand(), nullptr, nullptr, load->getAlign(), {}};
  if (auto *store = dyn_cast<StoreInst>(&instruction); store && store->isSimple())
    return Access{store, store->getPointerOperand(), store->getValueOperand(), nullptr, store->getAlign(), {}};
  auto *call = dyn_cast<IntrinsicInst>(&instruction);
  if (call && call->getIntrinsicID() == Intrinsic::masked_load)
    return Access{call, call->getArgOperand(0), nullptr, call->getArgOperand(1), call->getParamAlign(0).valueOrOne(),
                  {}};
  if (call && call->getIntrinsicID() == Intrinsic::masked_store)
    return Access{call,
                  call->getArgOperand(1),
                  call->getArgOperand(0),
                  call->getArgOperand(2),
                  call->getParamAlign(1).valueOrOne(),
                  {}};
  return std::nullopt;
}

/// `instruction`, if a test could make it whole. Where `needsAlignment` is false, only a mask can stand in the way.
std::optional<Access> asCandidate(Instruction &instruction, bool needsAlignment) {
  std::optional<Access> access = asVectorAccess(instruction);
  auto *type = access ? dyn_cast<FixedVectorType>(access->type()) : nullptr;
  if (!type || type->getNumElements() < 2 || type->getNumElements() > mostElements)
    return std::nullopt;
  unsigned bits = type->getScalarSizeInBits();
  bool hasFixedMask = access->mask && isa<Constant>(access->mask);
  if (bits < 8 || !isPowerOf2_32(bits) || hasFixedMask || isa<AllocaInst>(getUnderlyingObject(access->address)))
    return std::nullopt;
  Align wanted(MinAlign(widestAccess, type->getNumElements() * bits / 8));
  if (!needsAlignment || access->alignment >= wanted)
    return access->mask ? access : std::nullopt;

  Tracer tracer{instruction.getDataLayout(), {}, {}};
  Outlook outlook = tracer.trace(access->address, Log2(wanted));
  if (outlook == Outlook::MostlyMisaligned)
    return std::nullopt;
  access->alignment = wanted;
  if (outlook == Outlook::DecidedByArguments)
    access->needs = std::move(tracer.arguments);
  else
    access->needs[access->address] = Log2(wanted);
  return access;
}

/// Neighbouring loads, or neighbouring stores, and what lies between them and uses their results.
struct Group {
  SmallVector<Access> accesses;
  SmallSetVector<Instruction *, 8> users;
  unsigned gap = 0;

  bool feeds(Instruction &instruction) const {
    return any_of(instruction.operand_values(), [&](Value *operand) {
      auto isIt = [&](const Access &access) { return access.instruction == operand; };
      return any_of(accesses, isIt) || users.contains(dyn_cast<Instruction>(operand));
    });
  }

  bool isOfLoads() const { return !accesses.front().stored; }

  bool canTake(const Access &access) const {
    // One mask that is not full would otherwise slow them all.
    return !access.mask && !accesses.front().mask && isOfLoads() == !access.stored && accesses.size() < mostInGroup &&
           !feeds(*access.instruction);
  }

  /// Whether its accesses may wait until after `instruction`.
  bool canPass(Instruction &instruction) const {
    auto *call = dyn_cast<CallBase>(&instruction);
    return gap < longestGap && !instruction.mayHaveSideEffects() && !(call && call->isConvergent()) &&
           (isOfLoads() || !instruction.mayReadFromMemory());
  }
};

SmallVector<Group, 0> groupsIn(BasicBlock &block, bool needsAlignment) {
  SmallVector<Group, 0> groups;
  bool isOpen = false;
  for (Instruction &instruction : block) {
    if (std::optional<Access> access = asCandidate(instruction, needsAlignment)) {
      if (!isOpen || !groups.back().canTake(*access))
        groups.emplace_back();
      groups.back().accesses.push_back(std::move(*access));
      groups.back().gap = 0;
      isOpen = true;
    } else if (isOpen && groups.back().canPass(instruction)) {
      ++groups.back().gap;
      if (groups.back().feeds(instruction))
        groups.back().users.insert(&instruction);
    } else {
      isOpen = false;
    }
  }
  return groups;
}

/// Rewrites one function.
class Brancher {
  Function &function;
  /// The tests at the function's start, by what they test.
  std::map<SmallVector<std::pair<unsigned, unsigned>>, Value *> entryTests;

  static Value *lowBitsOf(IRBuilder<> &builder, Value *value, unsigned count) {
    if (value->getType()->isPointerTy())
      value = builder.CreatePtrToInt(value, builder.getInt64Ty());
    return builder.CreateAnd(builder.CreateZExtOrTrunc(value, builder.getInt32Ty()), (1u << count) - 1);
  }

  template <typename Pairs> static Value *allAligned(IRBuilder<> &builder, Pairs &&needs) {
    Value *bits = nullptr;
    for (auto [value, count] : needs)
      bits = bits ? builder.CreateOr(bits, lowBitsOf(builder, value, count)) : lowBitsOf(builder, value, count);
    return bits ? builder.CreateIsNull(bits) : builder.getTrue();
  }

  /// Whether all of `accesses` can be whole.
  Value *testFor(IRBuilder<> &builder, ArrayRef<Access> accesses) {
    std::map<unsigned, unsigned> ofArguments;
    SmallVector<std::pair<Value *, unsigned>> ofAddresses;
    for (const Access &access : accesses)
      for (auto [value, count] : access.needs) {
        if (auto *argument = dyn_cast<Argument>(value))
          ofArguments[argument->getArgNo()] = std::max(ofArguments[argument->getArgNo()], count);
        else
          ofAddresses.emplace_back(asVectorAccess(*access.instruction)->address, count);
      }
    Value *&atEntry = entryTests[{ofArguments.begin(), ofArguments.end()}];
    if (!atEntry) {
      IRBuilder<> start(&function.getEntryBlock(), function.getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
      auto withValue = [&](auto need) {
        return std::pair<Value *, unsigned>(function.getArg(need.first), need.second);
      };
      atEntry = allAligned(start, map_range(ofArguments, withValue));
    }
    Value *test = ofAddresses.empty() ? atEntry : builder.CreateAnd(allAligned(builder, ofAddresses), atEntry);
    if (Value *mask = asVectorAccess(*accesses.front().instruction)->mask)
      for (unsigned lane = 0; lane < cast<FixedVectorType>(mask->getType())->getNumElements(); ++lane)
        test = builder.CreateAnd(builder.CreateExtractElement(mask, lane), test);
    return test;
  }

  /// The same access with no mask, and with the alignment that has been tested for.
  static Instruction *makeWhole(const Access &access, Instruction *end) {
    // An earlier group may have replaced its operands.
    Access now = *asVectorAccess(*access.instruction);
    IRBuilder<> builder(end);
    Instruction *whole = now.stored
                             ? cast<Instruction>(builder.CreateAlignedStore(now.stored, now.address, access.alignment))
                             : builder.CreateAlignedLoad(now.type(), now.address, access.alignment);
    whole->setDebugLoc(access.instruction->getDebugLoc());
    if (!access.mask)
      whole->copyMetadata(*access.instruction);
    return whole;
  }

public:
  explicit Brancher(Function &function) : function(function) {}

  void rewrite(const Group &group) {
    Instruction *last = group.accesses.back().instruction;
    for (Instruction *user : reverse(group.users))
      if (user->getParent() == last->getParent() && user->comesBefore(last))
        user->moveAfter(last);
    IRBuilder<> builder(last);
    Value *test = testFor(builder, group.accesses);
    if (match(test, m_One())) {
      for (const Access &access : group.accesses) {
        access.instruction->replaceAllUsesWith(makeWhole(access, access.instruction));
        access.instruction->eraseFromParent();
      }
      return;
    }
    // An access whose result is not used may have any address, but a branch may not have any condition.
    if (!isGuaranteedNotToBePoison(test))
      test = builder.CreateFreeze(test);
    Instruction *endOfWhole, *endOfSplit;
    SplitBlockAndInsertIfThenElse(test, last, &endOfWhole, &endOfSplit,
                                  MDBuilder(function.getContext()).createLikelyBranchWeights());
    BasicBlock *rest = last->getParent();
    for (const Access &access : group.accesses) {
      Instruction *whole = makeWhole(access, endOfWhole);
      access.instruction->moveBefore(endOfSplit->getIterator());
      if (access.stored)
        continue;
      PHINode *loaded = PHINode::Create(whole->getType(), 2, "", rest->begin());
      access.instruction->replaceAllUsesWith(loaded);
      loaded->addIncoming(whole, whole->getParent());
      loaded->addIncoming(access.instruction, endOfSplit->getParent());
    }
  }
};
} // namespace

extern "C" void gpuOptModuleTakeWholeAccesses(Module *module, bool needsAlignment) {
  for (Function &function : *module) {
    SmallVector<Group, 0> groups;
    for (BasicBlock &block : function)
      append_range(groups, groupsIn(block, needsAlignment));
    Brancher brancher(function);
    // From the end, so that each split moves only the instructions up to the next group.
    for (const Group &group : reverse(groups))
      brancher.rewrite(group);
  }
}

/// The optimizer would load only those elements of a vector that are used, each by itself, and then no test could join
/// them. It does not look through a freeze.
extern "C" void gpuOptModuleKeepLoadsWhole(Module *module) {
  for (Function &function : *module)
    for (Instruction &instruction : instructions(function)) {
      auto *load = dyn_cast<LoadInst>(&instruction);
      if (!load || !load->hasNUsesOrMore(2) || !all_of(load->users(), IsaPred<ExtractElementInst>))
        continue;
      TypeSize size = function.getDataLayout().getTypeStoreSize(load->getType());
      if (size > widestAccess || load->getAlign() >= size ||
          isa<AllocaInst>(getUnderlyingObject(load->getPointerOperand())))
        continue;
      Value *frozen = IRBuilder<>(load->getNextNode()).CreateFreeze(load);
      load->replaceUsesWithIf(frozen, [&](Use &use) { return use.getUser() != frozen; });
    }
}
