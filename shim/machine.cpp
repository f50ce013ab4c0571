// Target machines, and what a back end knows.
#include "guard.h"

#include "llvm/MC/MCSubtargetInfo.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/Target/TargetMachine.h"
#include "llvm/TargetParser/TargetParser.h"

using namespace gpu_opt;
using namespace llvm;

static const Target *findTarget(const Triple &triple) {
  std::string error;
  return TargetRegistry::lookupTarget(triple, error);
}

extern "C" {

void gpuOptInitializeAllTargetInfos() { InitializeAllTargetInfos(); }

/// Lists the chips and all features of the triple's back end, and the features that `chip` has after `changes`.
void gpuOptDescribeBackEnd(Bytes tripleName, Bytes chip, Bytes changes, Sink chips, Sink features, Sink enabled) {
  Triple triple{StringRef(tripleName)};
  const Target *target = findTarget(triple);
  if (!target)
    return;
  std::unique_ptr<MCSubtargetInfo> info(target->createMCSubtargetInfo(triple, chip, changes));
  for (const SubtargetSubTypeKV &entry : info->getAllProcessorDescriptions())
    chips(entry.Key);
  for (const SubtargetFeatureKV &entry : info->getAllProcessorFeatures()) {
    features(entry.Key);
    if (info->hasFeature(entry.Value))
      enabled(entry.Key);
  }
}

/// The `gfx` name of an AMD chip that may be given by its code name.
void gpuOptCanonicalAmdChip(Bytes name, Sink canonical) {
  canonical(AMDGPU::getArchNameAMDGCN(AMDGPU::parseArchAMDGCN(name)));
}

TargetMachine *gpuOptMachineCreate(Bytes tripleName, Bytes chip, Bytes features, unsigned level, bool relocatable) {
  Triple triple{StringRef(tripleName)};
  const Target *target = findTarget(triple);
  std::optional<Reloc::Model> model = relocatable ? std::optional(Reloc::PIC_) : std::nullopt;
  TargetOptions options;
  // The default is `.ctors`, which nothing runs if lld does the linking.
  options.UseInitArray = true;
  return target ? target->createTargetMachine(triple, chip, features, options, model, {}, CodeGenOptLevel(level)) : nullptr;
}
}
