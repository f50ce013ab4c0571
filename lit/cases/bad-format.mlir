// mlir-opt 22.1.8: prints "Invalid format specified" yet exits 0 and prints a gpu.object with an empty format keyword
// Right: exit non-zero and list the formats
// RUN: not gpu-opt %s --gpu-module-to-binary=format=hsaco 2>&1 | FileCheck %s

// CHECK: error: invalid `format=hsaco` for `gpu-module-to-binary`: the formats are llvm, isa, bin and fatbin
gpu.module @kernels [#rocdl.target<chip = "gfx942">] {
  llvm.func @fill(%out: !llvm.ptr) attributes {gpu.kernel, rocdl.kernel} {
    %v = llvm.mlir.constant(7 : i32) : i32
    llvm.store %v, %out : i32, !llvm.ptr
    llvm.return
  }
}
