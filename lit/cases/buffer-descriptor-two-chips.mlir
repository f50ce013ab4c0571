// mlir-opt 22.1.8: exit 0; the gfx1100 object gets the gfx942 buffer descriptor word 0x27000
// Right: lower once per target, so that gfx1100 gets 0x31027000
// RUN: gpu-opt %s --gpu-compile --deny-warnings | %describe | FileCheck %s
// CHECK: 0x27000
// CHECK: 0x31027000

gpu.module @kernels [#rocdl.target<chip = "gfx942">, #rocdl.target<chip = "gfx1100">] {
  gpu.func @double(%buf: memref<256xf32>, %i: i32) kernel {
    %v = amdgpu.raw_buffer_load {boundsCheck = true} %buf[%i] : memref<256xf32>, i32 -> f32
    %d = arith.addf %v, %v : f32
    amdgpu.raw_buffer_store {boundsCheck = true} %d -> %buf[%i] : f32 -> memref<256xf32>, i32
    gpu.return
  }
}
