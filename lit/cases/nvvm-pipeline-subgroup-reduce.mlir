// mlir-opt 22.1.8: exit 1: "failed to legalize gpu.subgroup_reduce", even for i32 on sm_80
// Right: emit redux.sync
// RUN: gpu-opt %s --target=sm_80 --deny-warnings | %describe | FileCheck %s
// CHECK: redux.sync

gpu.module @kernels {
  gpu.func @wave_sum(%buf: memref<256xi32>) kernel {
    %i = gpu.thread_id x
    %v = memref.load %buf[%i] : memref<256xi32>
    %r = gpu.subgroup_reduce add %v uniform : (i32) -> i32
    memref.store %r, %buf[%i] : memref<256xi32>
    gpu.return
  }
}
