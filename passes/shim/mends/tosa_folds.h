// Says which of TOSA's folds and canonicalization patterns give what the specification does. `folds.cpp` installs these.
#pragma once

#include "mlir/IR/BuiltinAttributes.h"
#include "mlir/IR/BuiltinTypes.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"

namespace gpu_opt::tosa {
using namespace mlir;

/// Whether `value` is a constant whose elements are all the float zero of this sign.
inline bool isFloatZero(Value value, bool isNegative) {
  return isNegative ? matchPattern(value, m_NegZeroFloat()) : matchPattern(value, m_PosZeroFloat());
}

/// A constant 0 or 1 is dropped, even if it is broadcast over a dynamic size that may be 1.
inline bool constantsBroadcastNothing(Operation *op) {
  auto result = dyn_cast<RankedTensorType>(op->getResult(0).getType());
  for (Value operand : op->getOperands().take_front(2)) {
    if (!result || !matchPattern(operand, m_Constant()))
      continue;
    for (auto [own, whole] : llvm::zip(cast<ShapedType>(operand.getType()).getShape(), result.getShape()))
      if (own != 1 && ShapedType::isDynamic(whole))
        return false;
  }
  return true;
}

/// Adding +0 is dropped, though it makes +0 of -0.
inline bool sumMayFold(Operation *op) {
  auto isPositiveZero = [](Value operand) { return isFloatZero(operand, /*isNegative=*/false); };
  return constantsBroadcastNothing(op) && llvm::none_of(op->getOperands(), isPositiveZero);
}

/// Likewise for subtracting -0.
inline bool differenceMayFold(Operation *op) {
  return constantsBroadcastNothing(op) && !isFloatZero(op->getOperand(1), /*isNegative=*/true);
}

/// A product with 0 is taken for 0 even of a NaN or an infinity, and narrow constants are multiplied at their own width.
inline bool productMayFold(Operation *op) {
  auto isZero = [](Value operand) { return matchPattern(operand, m_AnyZeroFloat()); };
  return constantsBroadcastNothing(op) && llvm::none_of(op->getOperands(), isZero) &&
         getElementTypeOrSelf(op->getOperand(0)) == getElementTypeOrSelf(op->getResult(0));
}

/// A constant `true` becomes -1 as a float, and a float becomes the `i1` that is nearest to it.
inline bool castMayFold(Operation *op) {
  Type from = getElementTypeOrSelf(op->getOperand(0)), to = getElementTypeOrSelf(op->getResult(0));
  return !(from.isInteger(1) && isa<FloatType>(to)) && !(isa<FloatType>(from) && to.isInteger(1));
}

/// Unsigned constants are compared as signed ones.
inline bool comparisonMayFold(Operation *op) { return !getElementTypeOrSelf(op->getOperand(0)).isUnsignedInteger(); }

/// A clamp to the infinities is dropped, even if it should replace NaNs.
inline bool clampKeepsNans(Operation *op) {
  std::string mode;
  llvm::raw_string_ostream(mode) << op->getAttr("nan_mode");
  return !isa<FloatType>(getElementTypeOrSelf(op->getResult(0))) || !StringRef(mode).contains("IGNORE");
}
} // namespace gpu_opt::tosa
