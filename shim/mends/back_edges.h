// A pass that gives each of AMD's loops one back edge. It runs before `unify-loop-exits`.
#pragma once

#include "llvm/Pass.h"

namespace gpu_opt {
/// The structurizer may turn two back edges into two loops that share a header. The passes after it see only one loop
/// there, and lose what the lanes that leave the inner one early are holding.
llvm::Pass *createJoinBackEdges();
} // namespace gpu_opt
