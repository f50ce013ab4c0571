// MLIR 22's verifier knows only sm_100a and sm_101a to have tensor memory, and refuses it for the rest of their family.
#pragma once

#include "mlir/IR/MLIRContext.h"

namespace gpu_opt {
/// Has a `gpu.module` verified without its targets for those chips. LLVM and the assembler still refuse what one lacks.
void trustNewChips(mlir::MLIRContext *context);
} // namespace gpu_opt
