// mlir-opt 22.1.8: exit 0, no message; emits code object v6
// Right: error listing 400, 500 and 600
// RUN: not gpu-opt %s --gpu-module-to-binary 2>&1 | FileCheck %s

// CHECK: [[#@LINE+1]]:1: error: `abi` must be "400", "500" or "600", not "banana"
gpu.module @kernels [#rocdl.target<chip = "gfx942", abi = "banana">] {
  llvm.func @fill(%out: !llvm.ptr) attributes {gpu.kernel, rocdl.kernel} {
    %v = llvm.mlir.constant(7 : i32) : i32
    llvm.store %v, %out : i32, !llvm.ptr
    llvm.return
  }
}
