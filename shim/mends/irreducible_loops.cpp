#include "irreducible_loops.h"
#include "active.h"

#include "llvm/IR/CycleInfo.h"
#include "llvm/IR/Function.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"

using namespace gpu_opt;
using namespace llvm;

namespace {
bool isReducibleThroughout(const Cycle *cycle) {
  return cycle->isReducible() && all_of(cycle->children(), isReducibleThroughout);
}

struct SplitIrreducibleEdges : FunctionPass {
  static inline char id;
  SplitIrreducibleEdges() : FunctionPass(id) {}

  StringRef getPassName() const override { return "Split the edges of irreducible functions"; }

  bool runOnFunction(Function &function) override {
    if (!activeMends.isOn("irreducible-loops"))
      return false;
    CycleInfo cycles;
    cycles.compute(function);
    return !all_of(cycles.toplevel_cycles(), isReducibleThroughout) && SplitAllCriticalEdges(function) > 0;
  }
};
} // namespace

Pass *gpu_opt::createSplitIrreducibleEdges() { return new SplitIrreducibleEdges; }
