// Makes an execution engine without the listener for perf, which leaves a folder under `.debug/jit` for each run. The
// C API cannot turn that off.
#include "long_blocks.h"

#include "mlir/CAPI/ExecutionEngine.h"
#include "mlir/CAPI/IR.h"
#include "mlir/ExecutionEngine/OptUtils.h"
#include "llvm/ExecutionEngine/Orc/JITTargetMachineBuilder.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/Target/TargetMachine.h"

namespace {

llvm::Expected<std::unique_ptr<mlir::ExecutionEngine>> create(mlir::ModuleOp module, unsigned level) {
  llvm::InitializeNativeTarget();
  llvm::InitializeNativeTargetAsmParser();
  llvm::InitializeNativeTargetAsmPrinter();
  auto host = llvm::orc::JITTargetMachineBuilder::detectHost();
  if (!host)
    return host.takeError();
  auto machine = host->setRelocationModel(llvm::Reloc::PIC_).createTargetMachine();
  if (!machine)
    return machine.takeError();
  auto optimize = mlir::makeOptimizingTransformer(level, /*sizeLevel=*/0, machine->get());
  auto prepare = [&](llvm::Module *translated) {
    llvm::Error error = optimize(translated);
    gpu_opt::cutLongBlocks(*translated);
    return error;
  };
  mlir::ExecutionEngineOptions options;
  options.transformer = prepare;
  options.jitCodeGenOptLevel = llvm::CodeGenOptLevel(level);
  options.enablePerfNotificationListener = false;
  return mlir::ExecutionEngine::create(module, options, std::move(*machine));
}

} // namespace

/// Null if it fails, which is reported on the module. The context must have the translations to LLVM.
extern "C" MlirExecutionEngine gpuOptCreateEngine(MlirModule module, unsigned level) {
  auto engine = create(unwrap(module), level);
  if (engine)
    return wrap(engine->release());
  unwrap(module).emitError(llvm::toString(engine.takeError()));
  return {nullptr};
}
