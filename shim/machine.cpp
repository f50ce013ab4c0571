// Target machines: what a back end knows, and code generation.
#include "branch_results.h"
#include "folds.h"
#include "guard.h"
#include "narrow_atomics.h"
#include "product_zeros.h"
#include "spill_lanes.h"
#include "whole_wave_registers.h"

#include "llvm/Analysis/TargetLibraryInfo.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/IR/Module.h"
#include "llvm/MC/MCSubtargetInfo.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/PassInfo.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/Target/TargetMachine.h"
#include "llvm/TargetParser/TargetParser.h"

using namespace gpu_opt;
using namespace llvm;

static const Target *findTarget(const Triple &triple) {
  std::string error;
  return TargetRegistry::lookupTarget(triple, error);
}

namespace {
/// A back end's passes, with ours in their places among them.
struct BackEndPasses : legacy::PassManager {
  void add(Pass *pass) override {
    const PassInfo *info = Pass::lookupPassInfo(pass->getPassID());
    StringRef name = info ? info->getPassArgument() : "";
    if (name == "atomic-expand")
      PassManager::add(createAlignNarrowAtomics());
    if (name == "si-fix-sgpr-copies")
      PassManager::add(createKeepProductZeros());
    if (name == "structurizecfg")
      PassManager::add(createKeepBranchResults());
    if (name == "gcn-dpp-combine")
      PassManager::add(createKeepLaneMoves());
    if (name == "si-peephole-sdwa")
      PassManager::add(createKeepSignExtensions());
    if (name == "si-pre-allocate-wwm-regs")
      PassManager::add(createConfineWholeWaveResults());
    PassManager::add(pass);
    if (name == "si-lower-sgpr-spills")
      PassManager::add(createKeepSpillLanes());
  }
};
} // namespace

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

/// Emits an object or assembly. A fatal error frees the module and its context.
bool gpuOptMachineEmit(TargetMachine *machine, Module *module, bool object, Sink sink) {
  SmallString<0> output;
  {
    auto freeModule = [&] {
      delete &module->getContext();
      output.~SmallString();
    };
    OnFatalError first(freeModule);
    raw_svector_ostream stream(output);
    BackEndPasses passes;
    auto freePasses = [&] { passes.~BackEndPasses(); };
    OnFatalError second(freePasses);
    passes.add(new TargetLibraryInfoWrapperPass(module->getTargetTriple()));
    auto kind = object ? CodeGenFileType::ObjectFile : CodeGenFileType::AssemblyFile;
    if (machine->addPassesToEmitFile(passes, stream, nullptr, kind, /*DisableVerify=*/true))
      return false;
    passes.run(*module);
  }
  sink(output);
  return true;
}
}
