// mlir-opt 22.1.8: exit 1: "Invalid chipset name: gfx90a:xnack-"
// Right: accept target IDs
// RUN: gpu-opt %s --target=gfx90a:xnack- --deny-warnings | %describe | FileCheck %s
// CHECK: gfx90a:xnack-

gpu.module @kernels [#rocdl.target<chip = "gfx90a">] {
  gpu.func @apply(%buf: memref<256xf32>) kernel {
    %i = gpu.thread_id x
    %v = memref.load %buf[%i] : memref<256xf32>
    %r = math.tanh %v : f32
    memref.store %r, %buf[%i] : memref<256xf32>
    gpu.return
  }
}
