// Passes that run others only on the functions that have work for them.
#pragma once

namespace llvm {
class PassBuilder;
}

namespace gpu_opt {

/// Lets `builder` parse `if-loops(PASSES)` and its like, and `if-changed(FIRST,REST...)`, among function passes.
void registerConditions(llvm::PassBuilder &builder);

} // namespace gpu_opt
