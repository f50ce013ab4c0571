// mlir-opt 22.1.8: exit 1: "no libcall available for ftanh", no location or target
// Right: lower once per target and emit both objects
// RUN: gpu-opt %s --gpu-compile --deny-warnings | %describe | FileCheck %s
// CHECK: apply.kd
// CHECK: .entry apply

gpu.module @kernels [#rocdl.target<chip = "gfx942">, #nvvm.target<chip = "sm_80">] {
  gpu.func @apply(%buf: memref<256xf32>) kernel {
    %i = gpu.thread_id x
    %v = memref.load %buf[%i] : memref<256xf32>
    %r = math.tanh %v : f32
    memref.store %r, %buf[%i] : memref<256xf32>
    gpu.return
  }
}
