#include "new_chips.h"
#include "operation_hooks.h"

#include "mlir/IR/BuiltinAttributes.h"
#include "mlir/IR/Dialect.h"
#include "mlir/IR/Operation.h"

using namespace gpu_opt;
using namespace mlir;

namespace {
using VerifierOverride = Override<OperationKind, &OperationKind::verifyInvariants>;

constexpr StringLiteral misjudgedChips[] = {"sm_100f", "sm_101f", "sm_103a", "sm_103f", "sm_110a", "sm_110f"};

/// The attribute's header takes longer to compile than the rest of the shim, so its text is read.
bool isMisjudged(Attribute target) {
  if (target.getDialect().getNamespace() != "nvvm")
    return false;
  std::string text;
  llvm::raw_string_ostream(text) << target;
  return llvm::is_contained(misjudgedChips, StringRef(text).split("chip = \"").second.split('"').first);
}

LogicalResult verifyWithoutNewChips(OperationKind *kind, Operation *module) {
  auto *verify = VerifierOverride::original(kind, verifyWithoutNewChips);
  auto targets = module->getAttrOfType<ArrayAttr>("targets");
  if (!targets || llvm::none_of(targets, isMisjudged))
    return verify(kind, module);
  SmallVector<Attribute> others(targets.getValue());
  llvm::erase_if(others, isMisjudged);
  StringAttr name = StringAttr::get(module->getContext(), "targets");
  module->setInherentAttr(name, others.empty() ? nullptr : ArrayAttr::get(module->getContext(), others));
  LogicalResult outcome = verify(kind, module);
  module->setInherentAttr(name, targets);
  return outcome;
}
} // namespace

void gpu_opt::trustNewChips(MLIRContext *context) {
  context->getOrLoadDialect("gpu");
  VerifierOverride::install(kindOf(OperationName("gpu.module", context)), verifyWithoutNewChips);
}
