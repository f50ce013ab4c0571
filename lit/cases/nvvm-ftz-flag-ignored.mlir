// mlir-opt 22.1.8: exit 0; the PTX is byte-identical with and without the ftz flag (likewise fast)
// Right: emit .ftz instructions
// RUN: gpu-opt %s --gpu-module-to-binary=format=isa --deny-warnings | %describe | FileCheck %s
// CHECK: {{(mul|add|fma)(\.rn)?\.ftz}}

gpu.module @kernels [#nvvm.target<chip = "sm_80", flags = {ftz}>] {
  llvm.func @__nv_sqrtf(f32) -> f32
  llvm.func @gate(%out: !llvm.ptr) attributes {gpu.kernel, nvvm.kernel} {
    %v = llvm.load %out : !llvm.ptr -> f32
    %t = llvm.call @__nv_sqrtf(%v) : (f32) -> f32
    %r = llvm.fmul %t, %v : f32
    llvm.store %r, %out : f32, !llvm.ptr
    llvm.return
  }
}
