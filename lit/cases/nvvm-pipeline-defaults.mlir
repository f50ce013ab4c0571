// mlir-opt 22.1.8: exit 1: ptxas 13 rejects the default sm_50
// Right: default to a chip the toolkit supports, or ask for one
// RUN: gpu-opt %s --gpu-lower-to-nvvm-pipeline --deny-warnings | %describe | FileCheck %s
// CHECK: .entry

gpu.module @kernels {
  gpu.func @apply(%buf: memref<256xf32>) kernel {
    %i = gpu.thread_id x
    %v = memref.load %buf[%i] : memref<256xf32>
    %r = math.tanh %v : f32
    memref.store %r, %buf[%i] : memref<256xf32>
    gpu.return
  }
}
