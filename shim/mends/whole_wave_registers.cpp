#include "whole_wave_registers.h"
#include "pass.h"

#include "llvm/CodeGen/MachineRegisterInfo.h"

using namespace gpu_opt;
using namespace llvm;

namespace {
/// The VGPRs of a class that has both VGPRs and accumulators; null for any other class. Like opcodes, classes are
/// known only by name.
const TargetRegisterClass *vgprsOf(const TargetRegisterClass *kind, const TargetRegisterInfo &info) {
  StringRef width = info.getRegClassName(kind);
  if (!width.consume_front("AV_"))
    return nullptr;
  std::string name = ((width == "32" ? "VGPR_" : "VReg_") + width).str();
  for (const TargetRegisterClass *candidate : info.regclasses())
    if (name == info.getRegClassName(candidate))
      return candidate;
  return nullptr;
}

bool confineResults(const MachineInstr &instruction, MachineRegisterInfo &registers) {
  bool changed = false;
  for (const MachineOperand &result : instruction.defs()) {
    if (!result.getReg().isVirtual())
      continue;
    if (auto *vgprs = vgprsOf(registers.getRegClass(result.getReg()), *registers.getTargetRegisterInfo())) {
      registers.setRegClass(result.getReg(), vgprs);
      changed = true;
    }
  }
  return changed;
}

struct ConfineWholeWaveResults : MachineMend {
  ConfineWholeWaveResults() : MachineMend("whole-wave-registers") {}

  bool mend(MachineFunction &function) override {
    bool changed = false;
    for (MachineBasicBlock &block : function) {
      bool isWholeWave = false;
      for (MachineInstr &instruction : block) {
        StringRef name = nameOf(instruction);
        if (name == "ENTER_STRICT_WWM")
          isWholeWave = true;
        else if (name == "EXIT_STRICT_WWM")
          isWholeWave = false;
        else if (isWholeWave)
          changed |= confineResults(instruction, function.getRegInfo());
      }
    }
    return changed;
  }
};
} // namespace

Pass *gpu_opt::createConfineWholeWaveResults() { return new ConfineWholeWaveResults; }
