// Making, loading and linking LLVM modules, where the C API cannot be lazy or keep quiet.
#include "guard.h"
#include "long_blocks.h"

#include "mlir-c/IR.h"
#include "mlir/Target/LLVMIR/Export.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/Bitcode/BitcodeReader.h"
#include "llvm/Bitcode/BitcodeWriter.h"
#include "llvm/Config/llvm-config.h"
#include "llvm/IR/Module.h"
#include "llvm/Linker/Linker.h"
#include "llvm/Support/KnownBits.h"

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

/// Reads all but the functions' bodies, and the metadata unless `withMetadata`. `bitcode` must outlive the module.
Module *gpuOptModuleLoadLazily(LLVMContext *context, Bytes bitcode, bool withMetadata, Sink complaint) {
  auto module = getLazyBitcodeModule(MemoryBufferRef(bitcode, ""), *context, !withMetadata);
  return succeeded(module.takeError(), complaint) ? module->release() : nullptr;
}

/// The bits that LLVM can show to be enough for an integer operand of `user`, read as signed or as unsigned.
unsigned gpuOptSignificantBits(Value *operand, Instruction *user, bool isSigned) {
  const DataLayout &layout = user->getDataLayout();
  if (isSigned)
    return ComputeMaxSignificantBits(operand, layout, nullptr, user);
  return computeKnownBits(operand, layout, nullptr, user).countMaxActiveBits();
}

/// Moves the definitions out of `source`, or only those that `destination` needs, and frees `source`.
bool gpuOptModuleLink(Module *destination, Module *source, bool onlyNeeded) {
  auto flags = onlyNeeded ? Linker::LinkOnlyNeeded : Linker::None;
  return !Linker::linkModules(*destination, std::unique_ptr<Module>(source), flags);
}

void gpuOptModuleEraseNamedMetadata(Module *module, Bytes name) {
  if (NamedMDNode *node = module->getNamedMetadata(name))
    module->eraseNamedMetadata(node);
}

void gpuOptModuleCutLongBlocks(Module *module) { cutLongBlocks(*module); }

void gpuOptModuleWriteBitcode(Module *module, Sink sink) {
  SmallString<0> bitcode;
  raw_svector_ostream stream(bitcode);
  WriteBitcodeToFile(*module, stream);
  sink(bitcode);
}
}

/// Whether it is whole, and says that an earlier release of LLVM wrote it.
extern "C" bool gpuOptIsOlderBitcode(Bytes bitcode) {
  MemoryBufferRef buffer(bitcode, "");
  std::optional<std::string> producer = expectedToOptional(getBitcodeProducerString(buffer));
  StringRef version = producer ? StringRef(*producer) : "";
  unsigned major;
  return version.consume_front("LLVM") && !version.consumeInteger(10, major) && major < LLVM_VERSION_MAJOR &&
         expectedToOptional(getBitcodeModuleList(buffer));
}
