// What C++ code needs in order to call back into Rust and to clean up after a fatal error.
#pragma once

#include "llvm/ADT/STLFunctionalExtras.h"
#include "llvm/ADT/StringRef.h"

namespace gpu_opt {

/// Borrowed bytes, laid out as MlirStringRef.
struct Bytes {
  const char *data;
  size_t size;
  operator llvm::StringRef() const { return {data, size}; }
};

/// A Rust closure that takes bytes.
struct Sink {
  void (*call)(Bytes, void *);
  void *state;
  void operator()(llvm::StringRef text) const { call({text.data(), text.size()}, state); }
};

/// While this lives, a contained fatal error runs `action`, latest first. LLVM reports such an error by an ordinary
/// call, so its frames and data are intact and may be destroyed. After a signal nothing is known, and nothing is run.
class OnFatalError {
public:
  explicit OnFatalError(llvm::function_ref<void()> action);
  ~OnFatalError();
  OnFatalError(const OnFatalError &) = delete;

  llvm::function_ref<void()> action;
  OnFatalError *previous;
};

/// Whether something may cancel the calling thread's work.
bool isCancellable();
/// Ends the guarded call with a fatal error if its work has been cancelled.
void stopIfCancelled();

/// Lets the thread's other fibers catch up, if it has any. Steps rise through a pipeline. See lockstep.rs.
void reachStep(unsigned step);

} // namespace gpu_opt
