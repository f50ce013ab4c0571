// Counts the registers that an AMD function uses, from those that it mentions.
//
// LLVM asks of each register in turn whether any of its hundreds of aliases is used, and must first list them all.
#include "shortcut.h"

#include "llvm/CodeGen/MachineRegisterInfo.h"

using namespace gpu_opt;
using namespace llvm;

/// `SIRegisterInfo::getNumUsedPhysRegs`
#define SYMBOL "_ZNK4llvm14SIRegisterInfo18getNumUsedPhysRegsERKNS_19MachineRegisterInfoERKNS_19TargetRegisterClassEb"
using Count = unsigned(const TargetRegisterInfo *, const MachineRegisterInfo &, const TargetRegisterClass &, bool);
Count countByAliases asm("__real_" SYMBOL);
Count countUsed asm("__wrap_" SYMBOL);

/// The bits of a register's encoding that number it among those of its kind.
constexpr unsigned indexMask = 0x3ff;

static unsigned countByUnits(const TargetRegisterInfo &info, const MachineRegisterInfo &function,
                             const TargetRegisterClass &kind) {
  BitVector usedUnits(info.getNumRegUnits());
  forEachPhysicalOperand(function.getMF(), [&](const MachineOperand &operand) {
    if (!operand.isDebug())
      for (MCRegUnit unit : info.regunits(operand.getReg()))
        usedUnits.set(unsigned(unit));
  });

  auto isUsed = [&](MCRegUnit unit) { return usedUnits.test(unsigned(unit)); };
  for (MCPhysReg reg : reverse(kind.getRegisters()))
    if (any_of(info.regunits(reg), isUsed))
      return (info.getEncodingValue(reg) & indexMask) + 1;
  return 0;
}

unsigned countUsed(const TargetRegisterInfo *info, const MachineRegisterInfo &function, const TargetRegisterClass &kind,
                   bool includesCalls) {
  auto slowly = [&] { return countByAliases(info, function, kind, includesCalls); };
  // A call clobbers registers that no operand mentions.
  if (includesCalls && function.getUsedPhysRegsMask().any())
    return slowly();
  unsigned count = countByUnits(*info, function, kind);
  checkShortcut("used registers", [&] { return count == slowly(); });
  return count;
}
