// Overrides two functions through which AMD's back end goes over all its registers.
#pragma once

#include "llvm/Pass.h"

namespace gpu_opt {
/// This must run before instruction selection.
llvm::Pass *createRegisterShortcuts();
} // namespace gpu_opt
