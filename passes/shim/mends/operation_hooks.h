// Reaches what MLIR keeps for each kind of operation: its folder, its canonicalization patterns, and its properties.
#pragma once

#include "override.h"

#include "mlir/IR/OperationSupport.h"

namespace gpu_opt {
using OperationKind = mlir::OperationName::Impl;

inline OperationKind *kindOf(mlir::OperationName name) {
  return static_cast<OperationKind *>(name.getAsOpaquePointer());
}

using FoldOverride = Override<OperationKind, &OperationKind::foldHook>;
using PatternsOverride = Override<OperationKind, &OperationKind::getCanonicalizationPatterns>;
using PropertiesOverride = Override<OperationKind, &OperationKind::setPropertiesFromAttr>;
} // namespace gpu_opt
