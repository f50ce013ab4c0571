// mlir-opt 22.1.8: exit 0; in the sm_80 object "fill" is a .func, not an .entry, so it cannot be launched
// Right: make "fill" an entry point in both objects, or error
// RUN: gpu-opt %s --gpu-module-to-binary --deny-warnings | %describe | FileCheck %s
// CHECK: fill.kd
// CHECK: .entry fill

gpu.module @kernels [#rocdl.target<chip = "gfx942">, #nvvm.target<chip = "sm_80">] {
  llvm.func @fill(%out: !llvm.ptr) attributes {gpu.kernel, nvvm.kernel, rocdl.kernel} {
    %v = llvm.mlir.constant(7 : i32) : i32
    llvm.store %v, %out : i32, !llvm.ptr
    llvm.return
  }
}
