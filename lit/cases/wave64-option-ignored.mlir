// mlir-opt 22.1.8: exit 0; wavefront_size is 32 although wave64=true was asked for
// Right: emit a wave64 kernel when wave64 is asked for explicitly
// RUN: gpu-opt %s --rocdl-attach-target='chip=gfx1100 wave64=true' --gpu-module-to-binary --deny-warnings | %describe | FileCheck %s
// CHECK: {{wavefront_size: +64}}

gpu.module @kernels {
  llvm.func @fill(%out: !llvm.ptr) attributes {gpu.kernel, rocdl.kernel} {
    %v = llvm.mlir.constant(7 : i32) : i32
    llvm.store %v, %out : i32, !llvm.ptr
    llvm.return
  }
}
