// mlir-opt 22.1.8: SIGABRT (134): "Symbol name with unsupported characters"
// Right: error at the function, giving the characters PTX allows
// RUN: not gpu-opt %s --gpu-module-to-binary 2>&1 | FileCheck %s

gpu.module @kernels [#nvvm.target<chip = "sm_80">] {
  // CHECK: [[#@LINE+2]]:3: error: PTX cannot carry the name `größe_核`
  // CHECK: help: a name has only ASCII letters, digits, `_` and `$`, and does not start with a digit
  llvm.func @"größe_核"(%out: !llvm.ptr) attributes {gpu.kernel, nvvm.kernel} {
    %v = llvm.mlir.constant(7 : i32) : i32
    llvm.store %v, %out : i32, !llvm.ptr
    llvm.return
  }
}
