#include "lane_moves.h"

#include "llvm/CodeGen/MachineFunctionPass.h"
#include "llvm/CodeGen/MachineInstrBuilder.h"
#include "llvm/CodeGen/MachineRegisterInfo.h"
#include "llvm/CodeGen/TargetInstrInfo.h"
#include "llvm/CodeGen/TargetSubtargetInfo.h"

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

struct KeepLaneMoves : MachineFunctionPass {
  static inline char id;
  KeepLaneMoves() : MachineFunctionPass(id) {}

  StringRef getPassName() const override { return "Keep DPP moves apart from wide instructions"; }

  void getAnalysisUsage(AnalysisUsage &usage) const override {
    usage.setPreservesCFG();
    MachineFunctionPass::getAnalysisUsage(usage);
  }

  bool runOnMachineFunction(MachineFunction &function) override {
    const TargetInstrInfo &instructions = *function.getSubtarget().getInstrInfo();
    MachineRegisterInfo &registers = function.getRegInfo();
    SmallVector<MachineInstr *> moves;
    for (MachineBasicBlock &block : function)
      for (MachineInstr &instruction : block) {
        // The back end's own headers are not installed, so its opcodes are known only by name.
        StringRef name = instructions.getName(instruction.getOpcode());
        bool isLaneMove = name == "V_MOV_B32_dpp" || name == "V_MOV_B64_DPP_PSEUDO";
        if (isLaneMove && feedsWideResult(instruction.getOperand(0).getReg(), registers))
          moves.push_back(&instruction);
      }
    for (MachineInstr *move : moves) {
      Register used = move->getOperand(0).getReg(), moved = registers.cloneVirtualRegister(used);
      move->getOperand(0).setReg(moved);
      BuildMI(*move->getParent(), std::next(move->getIterator()), move->getDebugLoc(),
              instructions.get(TargetOpcode::COPY), used)
          .addReg(moved);
    }
    return !moves.empty();
  }
};
} // namespace

Pass *gpu_opt::createKeepLaneMoves() { return new KeepLaneMoves; }
