#include "product_zeros.h"

#include "llvm/CodeGen/MachineFunctionPass.h"
#include "llvm/CodeGen/TargetInstrInfo.h"
#include "llvm/CodeGen/TargetSubtargetInfo.h"

using namespace llvm;

// The back end's own headers are not installed, so its opcodes are known only by name, and its operands by position.
namespace {
/// The result comes first, and then each of the three sources after its modifiers.
constexpr unsigned addendModifiers = 5, addend = 6;
constexpr int64_t negated = 1;

struct KeepProductZeros : MachineFunctionPass {
  static inline char id;
  KeepProductZeros() : MachineFunctionPass(id) {}

  StringRef getPassName() const override { return "Keep the sign of products that are zero"; }

  void getAnalysisUsage(AnalysisUsage &usage) const override {
    usage.setPreservesAll();
    MachineFunctionPass::getAnalysisUsage(usage);
  }

  bool runOnMachineFunction(MachineFunction &function) override {
    const TargetInstrInfo &instructions = *function.getSubtarget().getInstrInfo();
    bool changed = false;
    for (MachineBasicBlock &block : function)
      for (MachineInstr &instruction : block) {
        StringRef name = instructions.getName(instruction.getOpcode());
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
