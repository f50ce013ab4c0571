// Cuts host code's long runs of calls, such as a model's launches, into blocks. LLVM's register allocator takes time
// that grows with the square of the calls in a block.
#pragma once

#include "llvm/IR/Constants.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/Module.h"

namespace gpu_opt {

inline void cutLongBlocks(llvm::Function &function) {
  using namespace llvm;
  constexpr unsigned mostCalls = 64;
  SmallVector<Instruction *> starts, frame;
  for (BasicBlock &block : function) {
    unsigned calls = 0;
    for (Instruction &instruction : block) {
      if (auto *allocation = dyn_cast<AllocaInst>(&instruction); allocation && allocation->isStaticAlloca())
        frame.push_back(allocation);
      if (isa<CallInst>(instruction) && !isa<IntrinsicInst>(instruction) && ++calls % mostCalls == 0)
        starts.push_back(&instruction);
    }
  }
  if (starts.empty())
    return;
  // An allocation is part of the function's frame only while it is in the first block.
  for (Instruction *allocation : reverse(frame))
    if (allocation != &function.getEntryBlock().front())
      allocation->moveBefore(function.getEntryBlock().begin());
  // From the end, so that each instruction moves once. The back end keeps a block whose address has been taken.
  for (Instruction *start : reverse(starts))
    BlockAddress::get(start->getParent()->splitBasicBlock(start));
}

/// Call it after the optimizer, which would join the blocks again.
inline void cutLongBlocks(llvm::Module &module) {
  for (llvm::Function &function : module)
    cutLongBlocks(function);
}

} // namespace gpu_opt
