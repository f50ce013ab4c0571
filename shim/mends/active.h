// Which mends are on for the module that this thread is generating code for.
#pragma once

#include "mends/switches.h"

namespace gpu_opt {
/// Set for each run of a back end, whose passes outlive any one compile's options.
inline thread_local Switches activeMends = {nullptr, 0};
} // namespace gpu_opt
