// mlir-opt 22.1.8: exit 1: "failed to legalize gpu.subgroup_reduce" (also on gfx90a, gfx1100, gfx1201)
// Right: lower it with the wave size of the target
// RUN: gpu-opt %s --gpu-compile --deny-warnings | %describe | FileCheck %s
// CHECK: {{_dpp|ds_bpermute|ds_swizzle}}

gpu.module @kernels [#rocdl.target<chip = "gfx942">] {
  gpu.func @wave_sum(%buf: memref<256xf32>) kernel {
    %i = gpu.thread_id x
    %v = memref.load %buf[%i] : memref<256xf32>
    %r = gpu.subgroup_reduce add %v uniform : (f32) -> f32
    memref.store %r, %buf[%i] : memref<256xf32>
    gpu.return
  }
}
