// MLIR's parser drops the properties that an operation does not have, and says nothing. Other tools print as properties
// of a `gpu.func` what MLIR 22 keeps as attributes, such as that it is a kernel.
#pragma once

#include "mlir/IR/Operation.h"
#include "mlir/IR/OwningOpRef.h"

namespace gpu_opt {
/// Calls `parse`, and gives each function and launch in its result what it lost, or was printed without.
mlir::OwningOpRef<mlir::Operation *>
parseKeepingProperties(mlir::MLIRContext *context, llvm::function_ref<mlir::OwningOpRef<mlir::Operation *>()> parse);
} // namespace gpu_opt
