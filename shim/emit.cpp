// A back end's passes. Setting them up takes as long as they take on a small kernel, so they serve one module after another.
#include "guard.h"
#include "mends/active.h"
#include "mends/back_edges.h"
#include "mends/branch_results.h"
#include "mends/combines.h"
#include "mends/float_atomics.h"
#include "mends/folds.h"
#include "mends/irreducible_loops.h"
#include "mends/loop_results.h"
#include "mends/narrow_atomics.h"
#include "mends/product_zeros.h"
#include "mends/spill_lanes.h"
#include "mends/whole_wave_constants.h"
#include "mends/whole_wave_registers.h"
#include "mends/wide_literals.h"
#include "mends/zero_choices.h"
#include "shortcuts/interference.h"
#include "shortcuts/matrix_hazards.h"
#include "shortcuts/register_info.h"

#include "llvm/ADT/StringSet.h"
#include "llvm/Analysis/TargetLibraryInfo.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/IR/OptBisect.h"
#include "llvm/IR/Module.h"
#include "llvm/PassInfo.h"
#include "llvm/Support/SaveAndRestore.h"
#include "llvm/Target/TargetMachine.h"

using namespace gpu_opt;
using namespace llvm;

namespace {
/// The code of this many passes fits the processor's caches, and switching more often gains nothing.
constexpr unsigned passesInStep = 4;

enum Side { Before, After };

/// One of our passes, and its place beside one of LLVM's.
struct Insertion {
  Side side;
  StringLiteral anchor;
  Pass *(*create)();
  /// A back end, and the least level, at which the anchor must be there. It may be there for others too.
  Triple::ArchType architecture;
  unsigned level;
};

constexpr Insertion insertions[] = {
    {Before, "amdgpu-atomic-optimizer", createHideFloatAtomics, Triple::amdgcn, 1},
    {After, "amdgpu-atomic-optimizer", createRestoreFloatAtomics, Triple::amdgcn, 1},
    {Before, "atomic-expand", createAlignNarrowAtomics, Triple::amdgcn, 0},
    {Before, "amdgpu-late-codegenprepare", createPinLoopResults, Triple::amdgcn, 1},
    {Before, "fix-irreducible", createSplitIrreducibleEdges, Triple::amdgcn, 0},
    {Before, "unify-loop-exits", createJoinBackEdges, Triple::amdgcn, 0},
    {Before, "structurizecfg", createKeepBranchResults, Triple::amdgcn, 0},
    {Before, "amdgpu-isel", createKeepZeroChoices, Triple::amdgcn, 0},
    {Before, "nvptx-isel", createKeepZeroChoices, Triple::nvptx64, 0},
    {Before, "amdgpu-isel", createGuardCombines, Triple::amdgcn, 0},
    {Before, "nvptx-isel", createGuardCombines, Triple::nvptx64, 0},
    {Before, "amdgpu-isel", createRegisterShortcuts, Triple::amdgcn, 0},
    {Before, "si-fix-sgpr-copies", createKeepProductZeros, Triple::amdgcn, 0},
    {Before, "gcn-dpp-combine", createKeepLaneMoves, Triple::amdgcn, 1},
    {Before, "si-peephole-sdwa", createKeepSignExtensions, Triple::amdgcn, 2},
    {Before, "reg-usage-propagation", createCopyWholeWaveConstants, Triple::amdgcn, 0},
    {Before, "reg-usage-propagation", createSplitWideLiterals, Triple::amdgcn, 0},
    {After, "si-lower-sgpr-spills", createKeepSpillLanes, Triple::amdgcn, 0},
    {Before, "si-pre-allocate-wwm-regs", createConfineWholeWaveResults, Triple::amdgcn, 0},
    {Before, "si-post-ra-bundler", createMarkPlainArithmetic, Triple::amdgcn, 0},
};

/// Lets other compiles on this thread run the passes before it, while their code is warm.
struct Step : FunctionPass {
  static inline char id;
  unsigned number;

  explicit Step(unsigned number) : FunctionPass(id), number(number) {}

  StringRef getPassName() const override { return "step"; }

  void getAnalysisUsage(AnalysisUsage &usage) const override { usage.setPreservesAll(); }

  bool runOnFunction(Function &) override {
    SaveAndRestore ownMends(activeMends);
    reachStep(number);
    return false;
  }
};

/// A back end's passes, with ours in their places among them.
struct BackEndPasses : legacy::PassManager {
  /// The passes to leave out: each by its name, or as `NAME#N` for only the Nth of that name.
  StringSet<> omitted;
  StringMap<unsigned> seen;
  unsigned functionPasses = 0;

  void add(Pass *pass) override {
    const PassInfo *info = Pass::lookupPassInfo(pass->getPassID());
    StringRef name = info ? info->getPassArgument() : "";
    if (omitted.contains(name) || omitted.contains((name + "#" + Twine(++seen[name])).str())) {
      delete pass;
      return;
    }
    // After any other kind of pass, a step would change how passes are grouped.
    bool endsStep = pass->getPassKind() == PT_Function && ++functionPasses % passesInStep == 0;
    insert(Before, name);
    PassManager::add(pass);
    insert(After, name);
    if (endsStep)
      PassManager::add(new Step(functionPasses));
  }

  void insert(Side side, StringRef anchor) {
    for (const Insertion &insertion : insertions)
      if (insertion.side == side && insertion.anchor == anchor)
        PassManager::add(insertion.create());
  }

  /// The name of a pass that one of ours should be beside, if the back end no longer has it.
  std::optional<StringRef> missingAnchor(const TargetMachine &machine) const {
    for (const Insertion &insertion : insertions) {
      bool isDue = insertion.architecture == machine.getTargetTriple().getArch() &&
                   insertion.level <= unsigned(machine.getOptLevel());
      if (isDue && !seen.contains(insertion.anchor))
        return insertion.anchor;
    }
    return std::nullopt;
  }
};

/// The back ends ask this before most of their passes, which is the chance to stop.
struct Cancellation : OptPassGate {
  bool shouldRunPass(StringRef, StringRef) const override {
    stopIfCancelled();
    return true;
  }
  bool isEnabled() const override { return isCancellable(); }
};

struct Emitter {
  SmallString<0> output;
  raw_svector_ostream stream{output};
  BackEndPasses passes;
};
} // namespace

extern "C" {

/// Null after a complaint. The machine must outlive the result.
Emitter *gpuOptEmitterCreate(TargetMachine *machine, bool object, const Bytes *omitted, size_t count, Sink complaint) {
  shareInterferenceTables();
  auto emitter = std::make_unique<Emitter>();
  for (StringRef name : ArrayRef(omitted, count))
    emitter->passes.omitted.insert(name);
  emitter->passes.add(new TargetLibraryInfoWrapperPass(machine->getTargetTriple()));
  auto kind = object ? CodeGenFileType::ObjectFile : CodeGenFileType::AssemblyFile;
  if (machine->addPassesToEmitFile(emitter->passes, emitter->stream, nullptr, kind, /*DisableVerify=*/true)) {
    complaint("LLVM cannot emit this kind of file for this target");
    return nullptr;
  }
  if (std::optional<StringRef> anchor = emitter->passes.missingAnchor(*machine)) {
    complaint(("this LLVM has no pass `" + *anchor + "`, beside which a workaround must run").str());
    return nullptr;
  }
  return emitter.release();
}

/// A fatal error frees the emitter, the module and its context.
void gpuOptEmitterRun(Emitter *emitter, Module *module, Switches mends, Sink sink) {
  activeMends = mends;
  {
    auto freeAll = [&] {
      delete emitter;
      delete &module->getContext();
    };
    OnFatalError cleanUp(freeAll);
    static Cancellation cancellation;
    module->getContext().setOptPassGate(cancellation);
    emitter->passes.run(*module);
  }
  sink(emitter->output);
  emitter->output.clear();
}

void gpuOptEmitterDispose(Emitter *emitter) { delete emitter; }
}
