// mlir-opt 22.1.8: exit 1: "failed to legalize gpu.subgroup_id"
// Right: lower subgroup_id and subgroup_size
// RUN: gpu-opt %s --target=sm_80 --deny-warnings | %describe | FileCheck %s
// CHECK: .entry

gpu.module @kernels {
  gpu.func @warps(%buf: memref<32xindex>) kernel {
    %w = gpu.subgroup_id : index
    %s = gpu.subgroup_size : index
    memref.store %s, %buf[%w] : memref<32xindex>
    gpu.return
  }
}
