// mlir-opt 22.1.8: exit 1 with about 140 lines of assembler errors
// Right: compile it, or give one error at the function
// RUN: gpu-opt %s --gpu-module-to-binary --deny-warnings | %describe | FileCheck %s
// CHECK: .kd

gpu.module @kernels [#rocdl.target<chip = "gfx942">] {
  llvm.func @"größe_核"(%out: !llvm.ptr) attributes {gpu.kernel, rocdl.kernel} {
    %v = llvm.mlir.constant(7 : i32) : i32
    llvm.store %v, %out : i32, !llvm.ptr
    llvm.return
  }
}
