// mlir-opt 22.1.8: SIGABRT (134): "Cannot select: fsin"
// Right: call __ocml_sin_f64, or error at the op
// RUN: gpu-opt %s --gpu-module-to-binary --deny-warnings | %describe | FileCheck %s
// CHECK: .kd

gpu.module @kernels [#rocdl.target<chip = "gfx942">] {
  llvm.func @fill(%out: !llvm.ptr) attributes {gpu.kernel, rocdl.kernel} {
    %v = llvm.load %out : !llvm.ptr -> f64
    %r = llvm.intr.sin(%v) : (f64) -> f64
    llvm.store %r, %out : f64, !llvm.ptr
    llvm.return
  }
}
