// Remembers which register class covers two others.
//
// For each copy between parts of tuples, LLVM searches pairs of classes. A kernel asks the same few questions hundreds of
// times.
#include "shortcut.h"

#include <map>

using namespace gpu_opt;
using namespace llvm;
using Class = const TargetRegisterClass *;

/// `TargetRegisterInfo::getCommonSuperRegClass`
#define SYMBOL "_ZNK4llvm18TargetRegisterInfo22getCommonSuperRegClassEPKNS_19TargetRegisterClassEjS3_jRjS4_"
using Find = Class(const TargetRegisterInfo *, Class, unsigned, Class, unsigned, unsigned &, unsigned &);
Find searchClasses asm("__real_" SYMBOL);
Find recallClass asm("__wrap_" SYMBOL);

namespace gpu_opt {
struct HardwareMode {
  friend auto fieldOf(HardwareMode);
};
template struct PrivateField<HardwareMode, &TargetRegisterInfo::HwMode>;
} // namespace gpu_opt

Class recallClass(const TargetRegisterInfo *info, Class first, unsigned firstPart, Class second, unsigned secondPart,
                  unsigned &firstPlace, unsigned &secondPlace) {
  // Classes are constants of their back end, except that their sizes may differ with the hardware mode.
  using Question = std::tuple<unsigned, Class, unsigned, Class, unsigned>;
  // The common class, and the places of the two in it.
  using Answer = std::tuple<Class, unsigned, unsigned>;
  thread_local std::map<Question, Answer> answers;

  auto search = [&] {
    Answer found;
    auto &[common, firstPlace, secondPlace] = found;
    common = searchClasses(info, first, firstPart, second, secondPart, firstPlace, secondPlace);
    return found;
  };
  Question question = {info->*fieldOf(HardwareMode()), first, firstPart, second, secondPart};
  auto known = answers.find(question);
  if (known == answers.end())
    known = answers.emplace(question, search()).first;
  checkShortcut("common classes", [&] { return known->second == search(); });

  Class common = std::get<Class>(known->second);
  if (common)
    std::tie(std::ignore, firstPlace, secondPlace) = known->second;
  return common;
}
