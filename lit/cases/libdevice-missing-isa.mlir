// mlir-opt 22.1.8: exit 0, no message; the PTX keeps .extern __nv_tanhf
// Right: find libdevice, or error listing the places searched
// RUN: env -u CUDA_ROOT gpu-opt %s --gpu-module-to-binary=format=isa --deny-warnings | %describe | FileCheck %s
// CHECK: .entry

gpu.module @kernels [#nvvm.target<chip = "sm_80">] {
  llvm.func @__nv_tanhf(f32) -> f32
  llvm.func @apply(%out: !llvm.ptr) attributes {gpu.kernel, nvvm.kernel} {
    %v = llvm.load %out : !llvm.ptr -> f32
    %r = llvm.call @__nv_tanhf(%v) : (f32) -> f32
    llvm.store %r, %out : f32, !llvm.ptr
    llvm.return
  }
}
