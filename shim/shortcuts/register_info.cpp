#include "register_info.h"

#include "mends/override.h"
#include "shortcut.h"
#include "../subtarget_hook.h"

#include "llvm/CodeGen/MachineFunction.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace gpu_opt;
using namespace llvm;

// Methods of `GCNSubtarget`, whose header is not installed. The second gives the most VGPRs and the most AGPRs.
unsigned mostScalarRegisters(const TargetSubtargetInfo &, const MachineFunction &) //
    asm("_ZNK4llvm12GCNSubtarget14getMaxNumSGPRsERKNS_15MachineFunctionE");
std::pair<unsigned, unsigned> mostVectorRegisters(const TargetSubtargetInfo &, const Function &) //
    asm("_ZNK4llvm12GCNSubtarget19getMaxNumVectorRegsERKNS_8FunctionE");

namespace gpu_opt {
struct ClassesEnd {
  friend auto fieldOf(ClassesEnd);
};
template struct PrivateField<ClassesEnd, &TargetRegisterInfo::RegClassEnd>;
} // namespace gpu_opt

namespace {
using CountOverride = Override<TargetRegisterInfo, &TargetRegisterInfo::getNumSupportedRegs>;
using ReservedOverride = Override<TargetRegisterInfo, &TargetRegisterInfo::getReservedRegs>;

/// The analysis of live variables clears and scans two tables of this size for each block. It needs entries only for the
/// registers that the function mentions, and their parts.
unsigned countMentioned(const TargetRegisterInfo *info, const MachineFunction &function) {
  unsigned last = 0;
  auto mention = [&](MCRegister reg) {
    for (MCPhysReg part : info->subregs_inclusive(reg))
      last = std::max<unsigned>(last, part);
  };
  for (const MachineBasicBlock &block : function)
    for (const auto &liveIn : block.liveins())
      mention(liveIn.PhysReg);
  forEachPhysicalOperand(function, [&](const MachineOperand &operand) { mention(operand.getReg()); });
  return last + 1;
}

/// What decides a function's reserved registers.
struct Reasons {
  /// Special registers, and those of the stack and of spills.
  BitVector named;
  /// Every register that reaches past one of these limits is reserved too.
  unsigned mostScalars;
  std::pair<unsigned, unsigned> mostVectors;

  bool operator==(const Reasons &other) const {
    return mostScalars == other.mostScalars && mostVectors == other.mostVectors && named == other.named;
  }
};

/// LLVM asks for these four times in each function, and each time holds every register of every class against the limits.
BitVector recallReserved(const TargetRegisterInfo *info, const MachineFunction &function) {
  constexpr size_t mostKept = 16;
  thread_local std::vector<std::pair<Reasons, BitVector>> kept;
  auto slowly = [&] { return ReservedOverride::original(info, recallReserved)(info, function); };

  Reasons reasons;
  reasons.mostScalars = mostScalarRegisters(function.getSubtarget(), function);
  reasons.mostVectors = mostVectorRegisters(function.getSubtarget(), function.getFunction());
  {
    // With no classes to go over, only the named ones are left.
    SaveAndRestore noClasses(const_cast<TargetRegisterInfo *>(info)->*fieldOf(ClassesEnd()), info->regclass_begin());
    reasons.named = slowly();
  }
  for (const auto &[earlierReasons, reserved] : kept)
    if (earlierReasons == reasons) {
      checkShortcut("reserved registers", [&, &reserved = reserved] { return reserved == slowly(); });
      return reserved;
    }
  if (kept.size() == mostKept)
    kept.erase(kept.begin());
  return kept.emplace_back(std::move(reasons), slowly()).second;
}
} // namespace

Pass *gpu_opt::createRegisterShortcuts() {
  return new SubtargetHook("register-shortcuts", [](const TargetSubtargetInfo &subtarget) {
    CountOverride::install(subtarget.getRegisterInfo(), countMentioned);
    ReservedOverride::install(subtarget.getRegisterInfo(), recallReserved);
  });
}
