// Making, loading and linking LLVM modules, where the C API cannot be lazy or keep quiet.
#include "guard.h"

#include "mlir-c/IR.h"
#include "mlir/Target/LLVMIR/Export.h"
#include "llvm/Bitcode/BitcodeReader.h"
#include "llvm/Bitcode/BitcodeWriter.h"
#include "llvm/IR/Module.h"
#include "llvm/Linker/Linker.h"

using namespace gpu_opt;
using namespace llvm;

static bool succeeded(Error error, Sink complaint) {
  if (!error)
    return true;
  complaint(toString(std::move(error)));
  return false;
}

extern "C" {

/// Unlike the C API's, this does not run LLVM's verifier, which would print.
Module *gpuOptTranslate(MlirOperation op, LLVMContext *context) {
  auto *root = static_cast<mlir::Operation *>(op.ptr);
  return mlir::translateModuleToLLVMIR(root, *context, "LLVMDialectModule", /*disableVerification=*/true).release();
}

/// Reads all but the functions' bodies. `bitcode` must outlive the module, or last until it is materialized.
Module *gpuOptModuleLoadLazily(LLVMContext *context, Bytes bitcode, Sink complaint) {
  auto module = getLazyBitcodeModule(MemoryBufferRef(bitcode, ""), *context);
  return succeeded(module.takeError(), complaint) ? module->release() : nullptr;
}

bool gpuOptModuleMaterialize(Module *module, Sink complaint) { return succeeded(module->materializeAll(), complaint); }

void gpuOptFunctionDeleteBody(Function *function) { function->deleteBody(); }

/// Moves the definitions that `destination` needs out of `source`, and frees `source`.
bool gpuOptModuleLinkNeeded(Module *destination, Module *source) {
  return !Linker::linkModules(*destination, std::unique_ptr<Module>(source), Linker::LinkOnlyNeeded);
}

void gpuOptModuleEraseNamedMetadata(Module *module, Bytes name) {
  if (NamedMDNode *node = module->getNamedMetadata(name))
    module->eraseNamedMetadata(node);
}

void gpuOptModuleWriteBitcode(Module *module, Sink sink) {
  SmallString<0> bitcode;
  raw_svector_ostream stream(bitcode);
  WriteBitcodeToFile(*module, stream);
  sink(bitcode);
}
}
