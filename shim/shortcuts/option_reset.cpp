// Leaves LLVM's options alone when lld starts.
//
// lld sets each of some 3,000 options back to its default, which is a quarter of a small link. None has been changed, and
// other threads are reading them.

/// `cl::ResetAllOptionOccurrences`
void leaveOptions() asm("__wrap__ZN4llvm2cl25ResetAllOptionOccurrencesEv");
void leaveOptions() {}
