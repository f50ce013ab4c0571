// mlir-opt 22.1.8: SIGABRT (134): "Cannot select: FrameIndex"
// Right: move it to address space 5, or error at the op
// RUN: gpu-opt %s --gpu-module-to-binary --deny-warnings | %describe | FileCheck %s
// CHECK: .kd

gpu.module @kernels [#rocdl.target<chip = "gfx942">] {
  llvm.func @fill(%out: !llvm.ptr) attributes {gpu.kernel, rocdl.kernel} {
    %n = llvm.mlir.constant(64 : i32) : i32
    %tmp = llvm.alloca %n x i32 : (i32) -> !llvm.ptr
    %i = llvm.load %out : !llvm.ptr -> i32
    %p = llvm.getelementptr %tmp[%i] : (!llvm.ptr, i32) -> !llvm.ptr, i32
    llvm.store volatile %i, %p : i32, !llvm.ptr
    llvm.return
  }
}
