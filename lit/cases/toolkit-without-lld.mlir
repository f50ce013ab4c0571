// mlir-opt 22.1.8: exit 1: "lld invocation failed", no path given; ld.lld on PATH is not tried
// Right: link in process or search PATH; list the places tried
// RUN: gpu-opt %s --gpu-module-to-binary=toolkit=$ROCM_PATH/lib/amdgcn --deny-warnings | %describe | FileCheck %s
// CHECK: .kd

gpu.module @kernels [#rocdl.target<chip = "gfx942">] {
  llvm.func @fill(%out: !llvm.ptr) attributes {gpu.kernel, rocdl.kernel} {
    %v = llvm.mlir.constant(7 : i32) : i32
    llvm.store %v, %out : i32, !llvm.ptr
    llvm.return
  }
}
