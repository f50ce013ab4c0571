// mlir-opt 22.1.8: exit 1: "unsupported GPU operation: gpu.func" in 52 lines, with no hint
// Right: lower it for the attached target
// RUN: gpu-opt %s --gpu-module-to-binary --deny-warnings | %describe | FileCheck %s
// CHECK: apply.kd

gpu.module @kernels [#rocdl.target<chip = "gfx942">] {
  gpu.func @apply(%buf: memref<256xf32>) kernel {
    %i = gpu.thread_id x
    %v = memref.load %buf[%i] : memref<256xf32>
    %r = math.tanh %v : f32
    memref.store %r, %buf[%i] : memref<256xf32>
    gpu.return
  }
}
