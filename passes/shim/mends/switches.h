// Which mends are on. The names are those of the table in `src/mends/table.rs`.
#pragma once

#include "../guard.h"

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/STLExtras.h"

namespace gpu_opt {
/// The names of the mends that are off, borrowed from Rust.
struct Switches {
  const Bytes *off;
  size_t count;

  bool isOn(llvm::StringRef name) const {
    return llvm::none_of(llvm::ArrayRef(off, count), [&](llvm::StringRef other) { return other == name; });
  }
};
} // namespace gpu_opt
