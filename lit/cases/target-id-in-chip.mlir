// mlir-opt 22.1.8: SIGABRT (134): the target ID is an unknown processor, then "Cannot select"
// Right: accept target IDs as rocminfo prints them
// RUN: gpu-opt %s --gpu-module-to-binary --deny-warnings | %describe | FileCheck %s
// CHECK: gfx90a:xnack-

gpu.module @kernels [#rocdl.target<chip = "gfx90a:xnack-">] {
  llvm.func @fill(%out: !llvm.ptr) attributes {gpu.kernel, rocdl.kernel} {
    %v = llvm.mlir.constant(7 : i32) : i32
    llvm.store %v, %out : i32, !llvm.ptr
    llvm.return
  }
}
