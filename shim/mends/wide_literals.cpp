#include "wide_literals.h"
#include "pass.h"

using namespace gpu_opt;
using namespace llvm;

namespace {
/// The negative numbers from this on are part of the instruction, and need no literal.
constexpr int64_t leastInlineNumber = -16;

bool movesWideLiteral(const MachineInstr &instruction) {
  if (!instruction.isMoveImmediate() || nameOf(instruction) != "S_MOV_B64" || !instruction.getOperand(1).isImm())
    return false;
  int64_t number = instruction.getOperand(1).getImm();
  return number < leastInlineNumber || number > int64_t(UINT32_MAX);
}

const MCInstrDesc &splittableMove(const TargetInstrInfo &info) {
  for (unsigned opcode = 0; opcode < info.getNumOpcodes(); ++opcode)
    if (info.getName(opcode) == "S_MOV_B64_IMM_PSEUDO")
      return info.get(opcode);
  report_fatal_error("this LLVM has no S_MOV_B64_IMM_PSEUDO, which a workaround needs");
}

struct SplitWideLiterals : MachineMend {
  SplitWideLiterals() : MachineMend("wide-literals") {}

  const MCInstrDesc *move = nullptr;

  bool mend(MachineFunction &function) override {
    bool changed = false;
    for (MachineBasicBlock &block : function) {
      for (MachineInstr &instruction : make_filter_range(block, movesWideLiteral)) {
        if (!move)
          move = &splittableMove(*function.getSubtarget().getInstrInfo());
        instruction.setDesc(*move);
        changed = true;
      }
    }
    return changed;
  }
};
} // namespace

Pass *gpu_opt::createSplitWideLiterals() { return new SplitWideLiterals; }
