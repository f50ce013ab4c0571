// A pass that hands over each function's subtarget, so that its virtual functions can be overridden before they are used.
#pragma once

#include "llvm/CodeGen/TargetPassConfig.h"
#include "llvm/CodeGen/TargetSubtargetInfo.h"
#include "llvm/Target/TargetMachine.h"

namespace gpu_opt {
class SubtargetHook : public llvm::FunctionPass {
  using Install = void (*)(const llvm::TargetSubtargetInfo &);

  // No pass asks for one of these by its ID, so they share one.
  static inline char id;
  llvm::StringRef name;
  Install install;

public:
  SubtargetHook(llvm::StringRef name, Install install) : FunctionPass(id), name(name), install(install) {}

  llvm::StringRef getPassName() const override { return name; }

  void getAnalysisUsage(llvm::AnalysisUsage &usage) const override {
    usage.addRequired<llvm::TargetPassConfig>();
    usage.setPreservesAll();
  }

  bool runOnFunction(llvm::Function &function) override {
    install(*getAnalysis<llvm::TargetPassConfig>().getTM<llvm::TargetMachine>().getSubtargetImpl(function));
    return false;
  }
};
} // namespace gpu_opt
