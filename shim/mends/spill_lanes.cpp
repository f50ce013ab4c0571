#include "spill_lanes.h"
#include "pass.h"

#include "llvm/ADT/SCCIterator.h"
#include "llvm/CodeGen/LiveIntervals.h"
#include "llvm/CodeGen/MachineRegisterInfo.h"

using namespace gpu_opt;
using namespace llvm;

namespace {
bool declaresSpillLanes(const MachineInstr &instruction) {
  if (!instruction.isImplicitDef() || !instruction.getOperand(0).getReg().isVirtual())
    return false;
  return any_of(instruction.getMF()->getRegInfo().use_instructions(instruction.getOperand(0).getReg()),
                [](const MachineInstr &user) { return nameOf(user) == "SI_RESTORE_S32_FROM_VGPR"; });
}

SmallVector<MachineInstr *> declarationsInLoops(MachineFunction &function) {
  SmallVector<MachineInstr *> found;
  for (auto blocks = scc_begin(&function); !blocks.isAtEnd(); ++blocks) {
    if (!blocks.hasCycle())
      continue;
    for (MachineBasicBlock *block : *blocks)
      for (MachineInstr &instruction : *block)
        if (declaresSpillLanes(instruction))
          found.push_back(&instruction);
  }
  return found;
}

struct KeepSpillLanes : MachineMend {
  KeepSpillLanes() : MachineMend("spill-lanes") {}

  bool mend(MachineFunction &function) override {
    auto *liveness = getAnalysisIfAvailable<LiveIntervalsWrapperPass>();
    auto *slots = getAnalysisIfAvailable<SlotIndexesWrapperPass>();
    SmallVector<MachineInstr *> declarations = declarationsInLoops(function);
    for (MachineInstr *declaration : declarations) {
      if (slots)
        slots->getSI().removeMachineInstrFromMaps(*declaration);
      function.front().insert(function.front().getFirstTerminator(), declaration->removeFromParent());
      if (slots)
        slots->getSI().insertMachineInstrInMaps(*declaration);
      if (liveness) {
        Register lanes = declaration->getOperand(0).getReg();
        liveness->getLIS().removeInterval(lanes);
        liveness->getLIS().createAndComputeVirtRegInterval(lanes);
      }
    }
    return !declarations.empty();
  }
};
} // namespace

Pass *gpu_opt::createKeepSpillLanes() { return new KeepSpillLanes; }
