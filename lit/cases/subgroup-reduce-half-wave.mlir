// mlir-opt 22.1.8: exit 0; this test-only pass emits 5 shuffle steps, so it sums 32 of the 64 lanes
// Right: take the subgroup size from the target: 6 steps on gfx942
// RUN: gpu-opt %s --gpu-compile --deny-warnings | %describe | FileCheck %s
// CHECK-COUNT-6: v_add_f32

gpu.module @kernels [#rocdl.target<chip = "gfx942">] {
  gpu.func @wave_sum(%buf: memref<256xf32>) kernel {
    %i = gpu.thread_id x
    %v = memref.load %buf[%i] : memref<256xf32>
    %r = gpu.subgroup_reduce add %v uniform : (f32) -> f32
    memref.store %r, %buf[%i] : memref<256xf32>
    gpu.return
  }
}
