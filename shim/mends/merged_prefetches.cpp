// A loop that loads its next iteration's data carries it in a phi of two loads. Instcombine makes that one load of a
// phi of two addresses, at the start of the iteration that uses it, so nothing overlaps. It leaves alone a first value
// that is frozen, so that is done before the optimizer. The merged form had no load past the last iteration, so
// afterwards each such load is put under the condition on which the loop goes on.
#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/Analysis/CFG.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/Module.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"

using namespace llvm;

namespace {
/// How many instructions may be moved to have a loop's condition early.
constexpr unsigned longestCondition = 8;

/// Each loop's last block and its first.
SmallVector<std::pair<BasicBlock *, BasicBlock *>> loopsIn(Function &function) {
  SmallVector<std::pair<const BasicBlock *, const BasicBlock *>> backEdges;
  if (!function.isDeclaration())
    FindFunctionBackedges(function, backEdges);
  return map_to_vector(backEdges, [](auto edge) {
    return std::pair(const_cast<BasicBlock *>(edge.first), const_cast<BasicBlock *>(edge.second));
  });
}

/// Whether `value` is loaded, perhaps by a function that will be inlined, and at most converted since.
bool isFetched(Value *value) {
  if (auto *conversion = dyn_cast<CastInst>(value))
    return isFetched(conversion->getOperand(0));
  auto *call = dyn_cast<CallInst>(value);
  return isa<LoadInst>(value) || (call && call->getCalledFunction() && !call->getCalledFunction()->isDeclaration());
}

/// Adds to `parts` what must move for `value` to be known at `place`, each after its operands. False if some cannot.
bool findPartsOf(Value *value, Instruction *place, SetVector<Instruction *> &parts) {
  auto *part = dyn_cast<Instruction>(value);
  if (!part || part->getParent() != place->getParent() || part->comesBefore(place) || parts.contains(part))
    return true;
  auto isFound = [&](Value *operand) { return findPartsOf(operand, place, parts); };
  bool canMove = !part->mayReadFromMemory() && isSafeToSpeculativelyExecute(part);
  if (!canMove || parts.size() >= longestCondition || !all_of(part->operand_values(), isFound))
    return false;
  parts.insert(part);
  return true;
}

void skipLastPrefetch(BasicBlock *latch, BasicBlock *header) {
  auto *branch = dyn_cast<BranchInst>(latch->getTerminator());
  if (!branch || !branch->isConditional() || branch->getSuccessor(0) == branch->getSuccessor(1))
    return;
  // The last loads that only the next iteration uses, with no write between them.
  SmallVector<LoadInst *> loads;
  for (Instruction &it : reverse(*latch)) {
    auto *load = dyn_cast<LoadInst>(&it);
    auto *carried = load && load->isSimple() && load->hasOneUse() ? dyn_cast<PHINode>(load->user_back()) : nullptr;
    if (carried && carried->getParent() == header && any_of(carried->incoming_values(), IsaPred<FreezeInst>))
      loads.push_back(load);
    else if (!loads.empty() && it.mayHaveSideEffects())
      break;
  }
  SetVector<Instruction *> parts;
  if (loads.empty() || !findPartsOf(branch->getCondition(), loads.front(), parts))
    return;
  for (Instruction *part : parts)
    part->moveBefore(loads.front()->getIterator());
  IRBuilder<> builder(loads.front());
  Value *goesOn =
      branch->getSuccessor(0) == header ? branch->getCondition() : builder.CreateNot(branch->getCondition());
  Instruction *end = SplitBlockAndInsertIfThen(goesOn, loads.front(), /*Unreachable=*/false);
  BasicBlock *rest = loads.front()->getParent();
  for (LoadInst *load : reverse(loads)) {
    load->moveBefore(end->getIterator());
    PHINode *fetched = PHINode::Create(load->getType(), 2, "", rest->begin());
    load->replaceAllUsesWith(fetched);
    fetched->addIncoming(load, end->getParent());
    fetched->addIncoming(PoisonValue::get(load->getType()), latch);
  }
}
} // namespace

extern "C" void gpuOptModuleKeepPrefetches(Module *module) {
  for (Function &function : *module)
    for (auto [latch, header] : loopsIn(function))
      for (PHINode &carried : header->phis()) {
        // A frozen pointer would hide the memory that it points into.
        Type *type = carried.getType();
        if (type->isPointerTy() || type->isAggregateType() || !all_of(carried.incoming_values(), isFetched))
          continue;
        for (Use &first : carried.incoming_values())
          if (BasicBlock *from = carried.getIncomingBlock(first); from != latch && from->getSingleSuccessor())
            first.set(IRBuilder<>(from->getTerminator()).CreateFreeze(first));
      }
}

extern "C" void gpuOptModuleSkipLastPrefetches(Module *module) {
  for (Function &function : *module)
    for (auto [latch, header] : loopsIn(function))
      // Splitting an earlier loop's block may have given this edge another start.
      if (is_contained(successors(latch), header))
        skipLastPrefetch(latch, header);
}
