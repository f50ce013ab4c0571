// What C++ code needs in order to call back into Rust and to clean up after a crash.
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

/// While this lives, a contained crash runs `action`, latest first. The crashed frames are still intact then, so
/// it may destroy objects that they hold and objects that point into them.
class OnCrash {
public:
  explicit OnCrash(llvm::function_ref<void()> action);
  ~OnCrash();
  OnCrash(const OnCrash &) = delete;

  llvm::function_ref<void()> action;
  OnCrash *previous;
};

} // namespace gpu_opt
