// mlir-opt 22.1.8: exit 1: "Invalid chipset name: gfx11-generic"
// Right: accept generic chips
// RUN: gpu-opt %s --gpu-compile --deny-warnings | %describe | FileCheck %s
// CHECK: gfx11-generic

gpu.module @kernels [#rocdl.target<chip = "gfx11-generic">] {
  gpu.func @apply(%buf: memref<256xf32>) kernel {
    %i = gpu.thread_id x
    %v = memref.load %buf[%i] : memref<256xf32>
    %r = math.tanh %v : f32
    memref.store %r, %buf[%i] : memref<256xf32>
    gpu.return
  }
}
