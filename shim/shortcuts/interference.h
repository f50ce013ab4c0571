// Lets the register allocators of one thread share the tables in which they find interference.
//
// For AMD a table takes over a megabyte, and a back end's passes hold three, of which one is in use at a time.
#pragma once

namespace gpu_opt {
/// This must be called before a back end's passes are made.
void shareInterferenceTables();
} // namespace gpu_opt
