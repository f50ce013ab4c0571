// mlir-opt 22.1.8: exit 0; ELF ABI version 3
// Right: the same
// RUN: gpu-opt %s --gpu-module-to-binary --deny-warnings | %describe | FileCheck %s
// CHECK: {{ABI Version: +3}}

gpu.module @kernels [#rocdl.target<chip = "gfx942", abi = "500">] {
  llvm.func @fill(%out: !llvm.ptr) attributes {gpu.kernel, rocdl.kernel} {
    %v = llvm.mlir.constant(7 : i32) : i32
    llvm.store %v, %out : i32, !llvm.ptr
    llvm.return
  }
}
