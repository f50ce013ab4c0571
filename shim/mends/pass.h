// What the passes that mend a back end have in common.
#pragma once

#include "active.h"

#include "llvm/CodeGen/MachineFunctionPass.h"
#include "llvm/CodeGen/TargetInstrInfo.h"
#include "llvm/CodeGen/TargetSubtargetInfo.h"

namespace gpu_opt {
/// The back ends' own headers are not installed, so their opcodes are known only by name.
inline llvm::StringRef nameOf(const llvm::MachineInstr &instruction) {
  return instruction.getMF()->getSubtarget().getInstrInfo()->getName(instruction.getOpcode());
}

/// A pass over LLVM IR that runs unless the mend of its name is off.
class FunctionMend : public llvm::FunctionPass {
  // No pass asks for one of these by its ID, so they share one.
  static inline char id;
  llvm::StringRef name;

  /// Returns whether it has changed anything.
  virtual bool mend(llvm::Function &function) = 0;

public:
  explicit FunctionMend(llvm::StringRef name) : FunctionPass(id), name(name) {}

  llvm::StringRef getPassName() const override { return name; }

  bool runOnFunction(llvm::Function &function) final { return activeMends.isOn(name) && mend(function); }
};

/// The same over machine code. It leaves every analysis valid, unless it overrides `getAnalysisUsage`.
class MachineMend : public llvm::MachineFunctionPass {
  static inline char id;
  llvm::StringRef name;

  virtual bool mend(llvm::MachineFunction &function) = 0;

public:
  explicit MachineMend(llvm::StringRef name) : MachineFunctionPass(id), name(name) {}

  llvm::StringRef getPassName() const override { return name; }

  void getAnalysisUsage(llvm::AnalysisUsage &usage) const override {
    usage.setPreservesAll();
    MachineFunctionPass::getAnalysisUsage(usage);
  }

  bool runOnMachineFunction(llvm::MachineFunction &function) final { return activeMends.isOn(name) && mend(function); }
};
} // namespace gpu_opt
