#include "product_zeros.h"
#include "pass.h"

using namespace gpu_opt;
using namespace llvm;

namespace {
/// The result comes first, and then each of the three sources after its modifiers.
constexpr unsigned addendModifiers = 5, addend = 6;
constexpr int64_t negated = 1;

struct KeepProductZeros : MachineMend {
  KeepProductZeros() : MachineMend("product-zeros") {}

  bool mend(MachineFunction &function) override {
    bool changed = false;
    for (MachineBasicBlock &block : function)
      for (MachineInstr &instruction : block) {
        StringRef name = nameOf(instruction);
        if (!name.starts_with("V_FMA_MIX") && !name.starts_with("V_MAD_MIX"))
          continue;
        if (instruction.getOperand(addend).isImm() && instruction.getOperand(addend).getImm() == 0) {
          MachineOperand &modifiers = instruction.getOperand(addendModifiers);
          modifiers.setImm(modifiers.getImm() | negated);
          changed = true;
        }
      }
    return changed;
  }
};
} // namespace

Pass *gpu_opt::createKeepProductZeros() { return new KeepProductZeros; }
