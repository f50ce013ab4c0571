// mlir-opt 22.1.8: SIGABRT (134) on valid input: "Cannot select: FrameIndex"
// Right: put the allocation in address space 5 and compile
// RUN: gpu-opt %s --gpu-compile --deny-warnings | %describe | FileCheck %s
// CHECK: .kd

gpu.module @kernels [#rocdl.target<chip = "gfx942">] {
  gpu.func @scratch(%j: index, %buf: memref<256xf32>) kernel {
    %i = gpu.thread_id x
    %tmp = memref.alloca() : memref<256xf32>
    %v = memref.load %buf[%i] : memref<256xf32>
    memref.store %v, %tmp[%i] : memref<256xf32>
    %w = memref.load %tmp[%j] : memref<256xf32>
    memref.store %w, %buf[%i] : memref<256xf32>
    gpu.return
  }
}
