#include "folds.h"
#include "pass.h"

#include "llvm/CodeGen/MachineInstrBuilder.h"
#include "llvm/CodeGen/MachineRegisterInfo.h"

using namespace gpu_opt;
using namespace llvm;

namespace {
/// Whether the first result takes more than one vector register.
bool hasWideResult(const MachineInstr &instruction, const MachineRegisterInfo &registers) {
  if (instruction.getNumExplicitDefs() == 0 || !instruction.getOperand(0).getReg().isVirtual())
    return false;
  const TargetRegisterInfo &info = *registers.getTargetRegisterInfo();
  const TargetRegisterClass *kind = registers.getRegClass(instruction.getOperand(0).getReg());
  return info.isDivergentRegClass(kind) && info.getRegSizeInBits(*kind) > 32;
}

/// The folding looks through the joining of registers, so this does too.
bool feedsWideResult(Register value, const MachineRegisterInfo &registers) {
  return any_of(registers.use_nodbg_instructions(value), [&](const MachineInstr &user) {
    return user.isRegSequence() ? feedsWideResult(user.getOperand(0).getReg(), registers)
                                : hasWideResult(user, registers);
  });
}

bool isLaneMoveForWideResult(const MachineInstr &instruction, const MachineRegisterInfo &registers) {
  StringRef name = nameOf(instruction);
  bool isLaneMove = name == "V_MOV_B32_dpp" || name == "V_MOV_B64_DPP_PSEUDO";
  return isLaneMove && feedsWideResult(instruction.getOperand(0).getReg(), registers);
}

/// A name ends in the type of the operands and then the encoding, as in `V_CVT_F32_F16_e64`.
StringRef operandTypeOf(const MachineInstr &instruction) {
  return nameOf(instruction).rsplit('_').first.rsplit('_').second;
}

bool isSignExtensionThatWouldChange(const MachineInstr &instruction, const MachineRegisterInfo &registers) {
  StringRef name = nameOf(instruction);
  if (!name.starts_with("V_BFE_I32") && !name.starts_with("V_ASHRREV_I"))
    return false;
  bool fillsOnlyHalf = name.starts_with("V_ASHRREV_I16");
  return any_of(registers.use_nodbg_instructions(instruction.getOperand(0).getReg()), [&](const MachineInstr &user) {
    StringRef type = operandTypeOf(user);
    return type.ends_with("F16") || type.ends_with("F32") || (fillsOnlyHalf && !type.ends_with("16"));
  });
}

struct KeepApart : MachineMend {
  using Test = bool (*)(const MachineInstr &, const MachineRegisterInfo &);
  Test mustStay;
  KeepApart(StringRef name, Test mustStay) : MachineMend(name), mustStay(mustStay) {}

  void getAnalysisUsage(AnalysisUsage &usage) const override {
    usage.setPreservesCFG();
    MachineFunctionPass::getAnalysisUsage(usage);
  }

  bool mend(MachineFunction &function) override {
    MachineRegisterInfo &registers = function.getRegInfo();
    SmallVector<MachineInstr *> kept;
    for (MachineBasicBlock &block : function)
      for (MachineInstr &instruction : block)
        if (mustStay(instruction, registers))
          kept.push_back(&instruction);
    const MCInstrDesc &copy = function.getSubtarget().getInstrInfo()->get(TargetOpcode::COPY);
    for (MachineInstr *instruction : kept) {
      Register used = instruction->getOperand(0).getReg(), result = registers.cloneVirtualRegister(used);
      instruction->getOperand(0).setReg(result);
      BuildMI(*instruction->getParent(), std::next(instruction->getIterator()), instruction->getDebugLoc(), copy, used)
          .addReg(result);
    }
    return !kept.empty();
  }
};
} // namespace

Pass *gpu_opt::createKeepLaneMoves() { return new KeepApart("folded-lane-moves", isLaneMoveForWideResult); }

Pass *gpu_opt::createKeepSignExtensions() {
  return new KeepApart("folded-sign-extensions", isSignExtensionThatWouldChange);
}
