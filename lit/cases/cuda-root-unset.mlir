// mlir-opt 22.1.8: exit 1; refers to the C++ function NVVM::getCUDAToolkitPath() instead of naming the variables
// Right: name CUDA_ROOT and the places searched
// RUN: env -u CUDA_ROOT gpu-opt %s --gpu-module-to-binary --deny-warnings | %describe | FileCheck %s
// CHECK: .entry

gpu.module @kernels [#nvvm.target<chip = "sm_80">] {
  llvm.func @fill(%out: !llvm.ptr) attributes {gpu.kernel, nvvm.kernel} {
    %v = llvm.mlir.constant(7 : i32) : i32
    llvm.store %v, %out : i32, !llvm.ptr
    llvm.return
  }
}
