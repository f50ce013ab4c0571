// A back end's passes. Setting them up takes as long as they take on a small kernel, so they serve one module after another.
#include "branch_results.h"
#include "folds.h"
#include "guard.h"
#include "long_blocks.h"
#include "loop_results.h"
#include "narrow_atomics.h"
#include "product_zeros.h"
#include "spill_lanes.h"
#include "whole_wave_registers.h"

#include "llvm/ADT/StringSet.h"
#include "llvm/Analysis/TargetLibraryInfo.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/IR/Module.h"
#include "llvm/PassInfo.h"
#include "llvm/Target/TargetMachine.h"

using namespace gpu_opt;
using namespace llvm;

namespace {
/// A back end's passes, with ours in their places among them.
struct BackEndPasses : legacy::PassManager {
  /// The passes to leave out: each by its name, or as `NAME#N` for only the Nth of that name.
  StringSet<> omitted;
  StringMap<unsigned> seen;

  void add(Pass *pass) override {
    const PassInfo *info = Pass::lookupPassInfo(pass->getPassID());
    StringRef name = info ? info->getPassArgument() : "";
    if (omitted.contains(name) || omitted.contains((name + "#" + Twine(++seen[name])).str())) {
      delete pass;
      return;
    }
    if (name == "atomic-expand")
      PassManager::add(createAlignNarrowAtomics());
    if (name == "si-fix-sgpr-copies")
      PassManager::add(createKeepProductZeros());
    if (name == "amdgpu-late-codegenprepare")
      PassManager::add(createPinLoopResults());
    if (name == "structurizecfg")
      PassManager::add(createKeepBranchResults());
    if (name == "gcn-dpp-combine")
      PassManager::add(createKeepLaneMoves());
    if (name == "si-peephole-sdwa")
      PassManager::add(createKeepSignExtensions());
    if (name == "si-pre-allocate-wwm-regs")
      PassManager::add(createConfineWholeWaveResults());
    PassManager::add(pass);
    if (name == "codegenprepare")
      PassManager::add(createCutLongBlocks());
    if (name == "si-lower-sgpr-spills")
      PassManager::add(createKeepSpillLanes());
  }
};

struct Emitter {
  SmallString<0> output;
  raw_svector_ostream stream{output};
  BackEndPasses passes;
};
} // namespace

extern "C" {

/// Null if the machine cannot emit an object, or assembly. The machine must outlive the result.
Emitter *gpuOptEmitterCreate(TargetMachine *machine, bool object, const Bytes *omitted, size_t count) {
  auto emitter = std::make_unique<Emitter>();
  for (StringRef name : ArrayRef(omitted, count))
    emitter->passes.omitted.insert(name);
  emitter->passes.add(new TargetLibraryInfoWrapperPass(machine->getTargetTriple()));
  auto kind = object ? CodeGenFileType::ObjectFile : CodeGenFileType::AssemblyFile;
  if (machine->addPassesToEmitFile(emitter->passes, emitter->stream, nullptr, kind, /*DisableVerify=*/true))
    return nullptr;
  return emitter.release();
}

/// A fatal error frees the emitter, the module and its context.
void gpuOptEmitterRun(Emitter *emitter, Module *module, Sink sink) {
  {
    auto freeAll = [&] {
      delete emitter;
      delete &module->getContext();
    };
    OnFatalError cleanUp(freeAll);
    emitter->passes.run(*module);
  }
  sink(emitter->output);
  emitter->output.clear();
}

void gpuOptEmitterDispose(Emitter *emitter) { delete emitter; }
}
