// mlir-opt 22.1.8: exit 1 through a fatal "LLVM ERROR: unsupported code object version"
// Right: accept 5 as 500, or suggest it
// RUN: gpu-opt %s --gpu-module-to-binary --deny-warnings | %describe | FileCheck %s
// CHECK: {{ABI Version: +3}}

gpu.module @kernels [#rocdl.target<chip = "gfx942", abi = "5">] {
  llvm.func @fill(%out: !llvm.ptr) attributes {gpu.kernel, rocdl.kernel} {
    %v = llvm.mlir.constant(7 : i32) : i32
    llvm.store %v, %out : i32, !llvm.ptr
    llvm.return
  }
}
