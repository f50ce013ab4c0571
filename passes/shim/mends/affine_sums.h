// MLIR takes `e + ((e floordiv q) * q - 1)` for `e mod q` as it builds the sum, which it does both when it parses and
// when it composes maps. With the terms added one at a time it is right.
#pragma once

#include "mlir/IR/MLIRContext.h"

#include <optional>
#include <string>

namespace gpu_opt {
/// `text` with each such term written without its brackets, or nothing if it has none.
std::optional<std::string> respellAffineSums(llvm::StringRef text, mlir::MLIRContext *context);
} // namespace gpu_opt
