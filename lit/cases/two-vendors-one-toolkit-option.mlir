// mlir-opt 22.1.8: exit 1: "lld invocation failed", because toolkit= applies to both vendors
// Right: separate CUDA and ROCm paths
// RUN: gpu-opt %s --gpu-module-to-binary=toolkit=$CUDA_ROOT --deny-warnings | %describe | FileCheck %s
// CHECK: .entry fill
// CHECK: fill.kd

gpu.module @kernels [#nvvm.target<chip = "sm_80">, #rocdl.target<chip = "gfx942">] {
  llvm.func @fill(%out: !llvm.ptr) attributes {gpu.kernel, nvvm.kernel, rocdl.kernel} {
    %v = llvm.mlir.constant(7 : i32) : i32
    llvm.store %v, %out : i32, !llvm.ptr
    llvm.return
  }
}
