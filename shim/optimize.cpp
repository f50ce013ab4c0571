// LLVM's optimizer.
#include "conditions.h"
#include "guard.h"

#include "llvm/IR/Module.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Target/TargetMachine.h"

using namespace gpu_opt;
using namespace llvm;

namespace {
struct Passes {
  LoopAnalysisManager loops;
  FunctionAnalysisManager functions;
  CGSCCAnalysisManager callGraph;
  ModuleAnalysisManager modules;
  ModulePassManager pipeline;
};
} // namespace

/// Runs a pipeline in `opt`'s syntax; false if it does not parse. A fatal error frees the module and its context.
extern "C" bool gpuOptRunPasses(TargetMachine *machine, Module *module, Bytes pipeline, Sink complaint) {
  auto freeModule = [&] { delete &module->getContext(); };
  OnFatalError first(freeModule);
  // The tuning of MLIR's own serializer, so that the code is the same.
  PipelineTuningOptions tuning;
  tuning.LoopUnrolling = tuning.LoopInterleaving = tuning.LoopVectorization = tuning.SLPVectorization = true;
  PassInstrumentationCallbacks callbacks;
  callbacks.registerBeforeNonSkippedPassCallback([](StringRef, Any) { stopIfCancelled(); });
  PassBuilder builder(machine, tuning, std::nullopt, isCancellable() ? &callbacks : nullptr);
  Passes passes;
  auto freePasses = [&] {
    passes.~Passes();
    builder.~PassBuilder();
  };
  OnFatalError second(freePasses);
  registerConditions(builder);
  builder.registerModuleAnalyses(passes.modules);
  builder.registerCGSCCAnalyses(passes.callGraph);
  builder.registerFunctionAnalyses(passes.functions);
  builder.registerLoopAnalyses(passes.loops);
  builder.crossRegisterProxies(passes.loops, passes.functions, passes.callGraph, passes.modules);
  if (Error error = builder.parsePassPipeline(passes.pipeline, pipeline)) {
    complaint(toString(std::move(error)));
    return false;
  }
  passes.pipeline.run(*module, passes.modules);
  return true;
}
