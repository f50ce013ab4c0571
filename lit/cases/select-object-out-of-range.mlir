// mlir-opt 22.1.8: exit 0; only a later mlir-translate notices that object 3 does not exist
// Right: error while serializing
// RUN: not gpu-opt %s --gpu-module-to-binary 2>&1 | FileCheck %s

// CHECK: [[#@LINE+1]]:1: error: `select_object` asks for object 3, which is not among this module's 1 (counted from 0)
gpu.module @kernels <#gpu.select_object<3>> [#rocdl.target<chip = "gfx942">] {
  llvm.func @fill(%out: !llvm.ptr) attributes {gpu.kernel, rocdl.kernel} {
    %v = llvm.mlir.constant(7 : i32) : i32
    llvm.store %v, %out : i32, !llvm.ptr
    llvm.return
  }
}
