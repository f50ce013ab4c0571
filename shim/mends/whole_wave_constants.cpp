#include "whole_wave_constants.h"
#include "pass.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/CodeGen/MachineRegisterInfo.h"

using namespace gpu_opt;
using namespace llvm;

namespace {
using Instructions = SetVector<MachineInstr *>;

/// Whether it is the operand with which the active lanes enter whole-wave code. That is computed outside.
bool isForActiveLanes(const MachineOperand &use) {
  return nameOf(*use.getParent()) == "V_SET_INACTIVE_B32" && use.getOperandNo() == 2;
}

/// What ends whole-wave code, and all that it depends on, users first.
Instructions wholeWaveCode(MachineFunction &function) {
  Instructions found;
  for (MachineBasicBlock &block : function)
    for (MachineInstr &instruction : block)
      if (nameOf(instruction) == "STRICT_WWM")
        found.insert(&instruction);
  for (size_t next = 0; next < found.size(); ++next) {
    for (const MachineOperand &operand : found[next]->all_uses())
      if (operand.getReg().isVirtual() && !isForActiveLanes(operand))
        if (MachineInstr *source = function.getRegInfo().getVRegDef(operand.getReg()))
          found.insert(source);
  }
  return found;
}

bool computesOneVectorRegister(const MachineInstr &instruction, const MachineRegisterInfo &registers) {
  bool sawStore = true;
  if (instruction.getNumDefs() != 1 || instruction.isConvergent() || !instruction.isSafeToMove(sawStore) ||
      nameOf(instruction) == "STRICT_WWM" || !instruction.getOperand(0).getReg().isVirtual())
    return false;
  const TargetRegisterClass *kind = registers.getRegClass(instruction.getOperand(0).getReg());
  StringRef name = registers.getTargetRegisterInfo()->getRegClassName(kind);
  return name.starts_with("VGPR_") || name.starts_with("VReg_") || name.starts_with("AV_");
}

/// Gives the users outside `code` a copy of `source`. Says whether there were any.
bool copyForOtherUsers(MachineInstr &source, const Instructions &code) {
  MachineFunction &function = *source.getMF();
  MachineRegisterInfo &registers = function.getRegInfo();
  Register shared = source.getOperand(0).getReg();
  SmallVector<MachineOperand *> others;
  for (MachineOperand &use : registers.use_nodbg_operands(shared)) {
    if (isForActiveLanes(use) || !code.contains(use.getParent()))
      others.push_back(&use);
  }
  if (others.empty())
    return false;
  Register own = registers.cloneVirtualRegister(shared);
  MachineInstr *copy = function.CloneMachineInstr(&source);
  copy->getOperand(0).setReg(own);
  copy->clearKillInfo();
  source.getParent()->insert(source.getIterator(), copy);
  for (MachineOperand *use : others)
    use->setReg(own);
  registers.clearKillFlags(shared);
  registers.clearKillFlags(own);
  return true;
}

struct CopyWholeWaveConstants : MachineMend {
  CopyWholeWaveConstants() : MachineMend("whole-wave-constants") {}

  void getAnalysisUsage(AnalysisUsage &usage) const override {
    usage.setPreservesCFG();
    MachineFunctionPass::getAnalysisUsage(usage);
  }

  bool mend(MachineFunction &function) override {
    Instructions code = wholeWaveCode(function);
    bool changed = false;
    // A copy is a user outside, of its own operands.
    for (bool goesOn = true; goesOn; changed |= goesOn) {
      goesOn = false;
      for (MachineInstr *source : code)
        if (computesOneVectorRegister(*source, function.getRegInfo()))
          goesOn |= copyForOtherUsers(*source, code);
    }
    return changed;
  }
};
} // namespace

Pass *gpu_opt::createCopyWholeWaveConstants() { return new CopyWholeWaveConstants; }
