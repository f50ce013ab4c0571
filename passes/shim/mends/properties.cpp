#include "properties.h"
#include "operation_hooks.h"

#include "mlir/IR/Builders.h"

using namespace gpu_opt;
using namespace mlir;

namespace {
/// What each operation was given during this thread's parse, by the address of its properties.
thread_local DenseMap<void *, DictionaryAttr> given;
thread_local bool isRecording = false;

LogicalResult recordProperties(OperationKind *kind, OperationName name, OpaqueProperties storage, Attribute properties,
                               function_ref<InFlightDiagnostic()> emitError) {
  if (isRecording)
    given[storage.as<void *>()] = dyn_cast<DictionaryAttr>(properties);
  return PropertiesOverride::original(kind, recordProperties)(kind, name, storage, properties, emitError);
}

void restore(Operation *op) {
  if (DictionaryAttr properties = given.lookup(op->getPropertiesStorage().as<void *>()))
    for (NamedAttribute property : properties)
      if (!op->hasAttr(property.getName()))
        op->setAttr(property.getName(), property.getValue());
  if (op->getAttrOfType<UnitAttr>("kernel"))
    op->setAttr("gpu.kernel", op->removeAttr("kernel"));
  // The expansion of this reduction adds to the count of attributions, and crashes if there is none.
  auto reduces = [](Operation *inner) {
    return inner->getName().getStringRef() == "gpu.all_reduce" ? WalkResult::interrupt() : WalkResult::advance();
  };
  if (!op->hasAttr("workgroup_attributions") && op->walk(reduces).wasInterrupted())
    op->setAttr("workgroup_attributions", Builder(op).getI64IntegerAttr(0));
}
} // namespace

OwningOpRef<Operation *> gpu_opt::parseKeepingProperties(MLIRContext *context,
                                                         function_ref<OwningOpRef<Operation *>()> parse) {
  context->getOrLoadDialect("gpu");
  OperationName kinds[] = {OperationName("gpu.func", context), OperationName("gpu.launch", context)};
  for (OperationName kind : kinds)
    PropertiesOverride::install(kindOf(kind), recordProperties);
  given.clear();
  isRecording = true;
  OwningOpRef<Operation *> root = parse();
  isRecording = false;
  if (root)
    root->walk([&](Operation *op) {
      if (llvm::is_contained(kinds, op->getName()))
        restore(op);
    });
  return root;
}
