// mlir-opt 22.1.8: exit 0; no kernel table with format=isa
// Right: report register counts for assembly too
// RUN: gpu-opt %s --gpu-module-to-binary=format=isa --deny-warnings | %describe | FileCheck %s
// CHECK: {{kernel_metadata<.*sgpr_count}}

gpu.module @kernels [#rocdl.target<chip = "gfx942">] {
  llvm.func @fill(%out: !llvm.ptr) attributes {gpu.kernel, rocdl.kernel} {
    %v = llvm.mlir.constant(7 : i32) : i32
    llvm.store %v, %out : i32, !llvm.ptr
    llvm.return
  }
}
