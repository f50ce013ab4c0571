#include "back_edges.h"
#include "pass.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/Analysis/CFG.h"
#include "llvm/IR/Function.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"

using namespace gpu_opt;
using namespace llvm;

namespace {
struct JoinBackEdges : FunctionMend {
  JoinBackEdges() : FunctionMend("two-back-edges") {}

  bool mend(Function &function) override {
    SmallVector<std::pair<const BasicBlock *, const BasicBlock *>> edges;
    FindFunctionBackedges(function, edges);
    MapVector<BasicBlock *, SmallSetVector<BasicBlock *, 2>> latchesOf;
    for (auto [latch, header] : edges)
      latchesOf[const_cast<BasicBlock *>(header)].insert(const_cast<BasicBlock *>(latch));
    bool changed = false;
    for (auto &[header, latches] : latchesOf)
      if (latches.size() > 1)
        changed |= SplitBlockPredecessors(header, latches.getArrayRef(), ".latch") != nullptr;
    return changed;
  }
};
} // namespace

Pass *gpu_opt::createJoinBackEdges() { return new JoinBackEdges; }
