// mlir-opt 22.1.8: exit 1: "no libcall available for fexp", no location
// Right: call __nv_expf, or error at the op
// RUN: gpu-opt %s --gpu-module-to-binary --deny-warnings | %describe | FileCheck %s
// CHECK: .entry

gpu.module @kernels [#nvvm.target<chip = "sm_80">] {
  llvm.func @grow(%out: !llvm.ptr) attributes {gpu.kernel, nvvm.kernel} {
    %v = llvm.load %out : !llvm.ptr -> f32
    %r = llvm.intr.exp(%v) : (f32) -> f32
    llvm.store %r, %out : f32, !llvm.ptr
    llvm.return
  }
}
