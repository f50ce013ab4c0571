#include "irreducible_loops.h"
#include "pass.h"

#include "llvm/IR/CycleInfo.h"
#include "llvm/IR/Function.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"

using namespace gpu_opt;
using namespace llvm;

namespace {
bool isReducibleThroughout(const Cycle *cycle) {
  return cycle->isReducible() && all_of(cycle->children(), isReducibleThroughout);
}

struct SplitIrreducibleEdges : FunctionMend {
  SplitIrreducibleEdges() : FunctionMend("irreducible-loops") {}

  bool mend(Function &function) override {
    CycleInfo cycles;
    cycles.compute(function);
    return !all_of(cycles.toplevel_cycles(), isReducibleThroughout) && SplitAllCriticalEdges(function) > 0;
  }
};
} // namespace

Pass *gpu_opt::createSplitIrreducibleEdges() { return new SplitIrreducibleEdges; }
