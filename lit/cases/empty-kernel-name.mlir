// mlir-opt 22.1.8: exit 0; the object has no kernel
// Right: error: a kernel needs a name
// RUN: not gpu-opt %s --gpu-module-to-binary 2>&1 | FileCheck %s

gpu.module @kernels [#rocdl.target<chip = "gfx942">] {
  // CHECK: [[#@LINE+1]]:3: error: a kernel needs a name, by which to be launched
  llvm.func @""(%out: !llvm.ptr) attributes {gpu.kernel, rocdl.kernel} {
    %v = llvm.mlir.constant(7 : i32) : i32
    llvm.store %v, %out : i32, !llvm.ptr
    llvm.return
  }
}
