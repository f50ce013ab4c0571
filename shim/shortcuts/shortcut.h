// Shortcuts give the answers of slow functions of LLVM sooner. None changes the generated code.
//
// Most are slow only for AMD, which has over 21,000 registers in some 900 classes, nearly all of them tuples. A virtual
// function is overridden on the object. Any other is replaced by the linker: see `WRAPPED` in linking.rs.
#pragma once

#include "llvm/CodeGen/MachineFunction.h"
#include "llvm/CodeGen/TargetRegisterInfo.h"
#include "llvm/Support/ErrorHandling.h"

namespace gpu_opt {

/// A build for tests also takes LLVM's way each time, and fails unless `agrees()`.
template <typename Comparison> void checkShortcut(const char *name, Comparison agrees) {
  if (GPU_OPT_CHECK_SHORTCUTS && !agrees())
    llvm::report_fatal_error(llvm::Twine("the shortcut for ") + name + " differs from LLVM", /*gen_crash_diag=*/false);
}

/// Calls `visit` on each operand in `function` that is a physical register.
template <typename Visit> void forEachPhysicalOperand(const llvm::MachineFunction &function, Visit visit) {
  for (const llvm::MachineBasicBlock &block : function)
    for (const llvm::MachineInstr &instruction : block.instrs())
      for (const llvm::MachineOperand &operand : instruction.operands())
        if (operand.isReg() && operand.getReg().isPhysical())
          visit(operand);
}

/// `fieldOf(Tag())` is a pointer to a private field. C++ checks no access in the explicit instantiation that names it.
template <typename Tag, auto field> struct PrivateField {
  friend auto fieldOf(Tag) { return field; }
};

} // namespace gpu_opt
