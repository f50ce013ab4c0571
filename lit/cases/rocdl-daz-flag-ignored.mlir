// mlir-opt 22.1.8: exit 0; the assembly is byte-identical with and without daz: float_denorm_mode_32 stays 3
// Right: set the kernel f32 denormal mode to flush
// RUN: gpu-opt %s --gpu-module-to-binary=format=isa --deny-warnings | %describe | FileCheck %s
// CHECK: float_denorm_mode_32 0

gpu.module @kernels [#rocdl.target<chip = "gfx942", flags = {daz}>] {
  llvm.func @__ocml_tanh_f32(f32) -> f32
  llvm.func @gate(%out: !llvm.ptr) attributes {gpu.kernel, rocdl.kernel} {
    %v = llvm.load %out : !llvm.ptr -> f32
    %t = llvm.call @__ocml_tanh_f32(%v) : (f32) -> f32
    %r = llvm.fmul %t, %v : f32
    llvm.store %r, %out : f32, !llvm.ptr
    llvm.return
  }
}
