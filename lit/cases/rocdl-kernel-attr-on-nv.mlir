// mlir-opt 22.1.8: exit 0; "fill" is a .func and the object has no entry point
// Right: error naming the rocdl.kernel attribute and the NVIDIA target
// RUN: gpu-opt %s --gpu-module-to-binary --deny-warnings | %describe | FileCheck %s
// CHECK: .entry fill

gpu.module @kernels [#nvvm.target<chip = "sm_80">] {
  llvm.func @fill(%out: !llvm.ptr) attributes {gpu.kernel, rocdl.kernel} {
    %v = llvm.mlir.constant(7 : i32) : i32
    llvm.store %v, %out : i32, !llvm.ptr
    llvm.return
  }
}
