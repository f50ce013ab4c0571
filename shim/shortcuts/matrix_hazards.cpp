#include "matrix_hazards.h"

#include "shortcut.h"

#include "llvm/CodeGen/MachineFunction.h"
#include "llvm/CodeGen/MachineFunctionPass.h"
#include "llvm/IR/Function.h"

using namespace gpu_opt;
using namespace llvm;

/// `GCNHazardRecognizer::checkMAIVALUHazards`, which gives the cycles that an instruction must wait.
#define SYMBOL "_ZN4llvm19GCNHazardRecognizer19checkMAIVALUHazardsEPNS_12MachineInstrE"
using Check = int(void *recognizer, MachineInstr *);
Check searchForHazards asm("__real_" SYMBOL);
Check checkHazards asm("__wrap_" SYMBOL);

namespace {
/// The attribute of a function that has neither kind of instruction.
constexpr StringLiteral plainArithmetic = "gpu-opt-plain-arithmetic";

bool isMatrixOrDot(const MachineInstr &instruction) {
  // `IsMAI` and `IsDOT` of `SIInstrFlags`, whose header is not installed.
  constexpr uint64_t flags = uint64_t(1) << 54 | uint64_t(1) << 55;
  return instruction.getDesc().TSFlags & flags;
}

struct MarkPlainArithmetic : MachineFunctionPass {
  static inline char id;

  MarkPlainArithmetic() : MachineFunctionPass(id) {}

  StringRef getPassName() const override { return "mark-plain-arithmetic"; }

  void getAnalysisUsage(AnalysisUsage &usage) const override {
    usage.setPreservesAll();
    MachineFunctionPass::getAnalysisUsage(usage);
  }

  bool runOnMachineFunction(MachineFunction &function) override {
    auto hasAny = [](const MachineBasicBlock &block) { return any_of(block.instrs(), isMatrixOrDot); };
    // The input could have an attribute of this name too.
    function.getFunction().removeFnAttr(plainArithmetic);
    if (none_of(function, hasAny))
      function.getFunction().addFnAttr(plainArithmetic);
    return false;
  }
};
} // namespace

int checkHazards(void *recognizer, MachineInstr *instruction) {
  if (!instruction->getMF()->getFunction().hasFnAttribute(plainArithmetic))
    return searchForHazards(recognizer, instruction);
  checkShortcut("matrix hazards", [&] { return searchForHazards(recognizer, instruction) == 0; });
  return 0;
}

Pass *gpu_opt::createMarkPlainArithmetic() { return new MarkPlainArithmetic; }
