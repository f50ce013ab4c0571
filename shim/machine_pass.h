// What our passes over machine code have in common.
#pragma once

#include "llvm/CodeGen/MachineFunctionPass.h"
#include "llvm/CodeGen/TargetInstrInfo.h"
#include "llvm/CodeGen/TargetSubtargetInfo.h"

namespace gpu_opt {
/// The back ends' own headers are not installed, so their opcodes are known only by name.
inline llvm::StringRef nameOf(const llvm::MachineInstr &instruction) {
  return instruction.getMF()->getSubtarget().getInstrInfo()->getName(instruction.getOpcode());
}

/// A named pass that leaves every analysis valid, unless it overrides `getAnalysisUsage`.
class MachinePass : public llvm::MachineFunctionPass {
  // No pass asks for one of these by its ID, so they share one.
  static inline char id;
  llvm::StringRef name;

public:
  explicit MachinePass(llvm::StringRef name) : MachineFunctionPass(id), name(name) {}

  llvm::StringRef getPassName() const override { return name; }

  void getAnalysisUsage(llvm::AnalysisUsage &usage) const override {
    usage.setPreservesAll();
    MachineFunctionPass::getAnalysisUsage(usage);
  }
};
} // namespace gpu_opt
