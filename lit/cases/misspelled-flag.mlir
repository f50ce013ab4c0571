// mlir-opt 22.1.8: exit 0, no message; the flag is ignored
// Right: warn about the unknown flag and suggest daz
// RUN: gpu-opt %s --gpu-module-to-binary 2>%t.err | %describe | FileCheck %s
// RUN: FileCheck %s --check-prefix=WARNING < %t.err
// CHECK: fill.kd

// WARNING: [[#@LINE+2]]:1: warning: `#rocdl.target` has no flag `dazz`, so it is ignored
// WARNING: help: did you mean `daz`?
gpu.module @kernels [#rocdl.target<chip = "gfx942", flags = {dazz}>] {
  llvm.func @fill(%out: !llvm.ptr) attributes {gpu.kernel, rocdl.kernel} {
    %v = llvm.mlir.constant(7 : i32) : i32
    llvm.store %v, %out : i32, !llvm.ptr
    llvm.return
  }
}
