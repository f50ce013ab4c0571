// mlir-opt 22.1.8: exit 1: adds sm_50 next to the given sm_90a, and ptxas 13 rejects it
// Right: use only the targets on the module
// RUN: gpu-opt %s --gpu-compile --deny-warnings | %describe | FileCheck %s
// CHECK-NOT: sm_50
// CHECK: .target sm_90a
// CHECK-NOT: sm_50

gpu.module @kernels [#nvvm.target<chip = "sm_90a">] {
  gpu.func @apply(%buf: memref<256xf32>) kernel {
    %i = gpu.thread_id x
    %v = memref.load %buf[%i] : memref<256xf32>
    %r = math.tanh %v : f32
    memref.store %r, %buf[%i] : memref<256xf32>
    gpu.return
  }
}
