// mlir-opt 22.1.8: exit 1: there is no ROCDL pipeline; suggests the XeVM one
// Right: one command from gpu.func to a code object
// RUN: gpu-opt %s --target=gfx942 --deny-warnings | %describe | FileCheck %s
// CHECK: .kd

gpu.module @kernels [#rocdl.target<chip = "gfx942">] {
  gpu.func @apply(%buf: memref<256xf32>) kernel {
    %i = gpu.thread_id x
    %v = memref.load %buf[%i] : memref<256xf32>
    %r = math.tanh %v : f32
    memref.store %r, %buf[%i] : memref<256xf32>
    gpu.return
  }
}
