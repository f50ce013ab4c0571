// mlir-opt 22.1.8: exit 1: "raw buffer ops require GCN or higher" on gfx1100; the lowering ignores the attached target
// Right: take the chip from the target attribute
// RUN: gpu-opt %s --gpu-compile --deny-warnings | %describe | FileCheck %s
// CHECK: 0x31027000

gpu.module @kernels [#rocdl.target<chip = "gfx1100">] {
  gpu.func @double(%buf: memref<256xf32>, %i: i32) kernel {
    %v = amdgpu.raw_buffer_load {boundsCheck = true} %buf[%i] : memref<256xf32>, i32 -> f32
    %d = arith.addf %v, %v : f32
    amdgpu.raw_buffer_store {boundsCheck = true} %d -> %buf[%i] : f32 -> memref<256xf32>, i32
    gpu.return
  }
}
