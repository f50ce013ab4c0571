// A lane's number is counted outside whole-wave mode, or LLVM may count one register up twice.
// RUN: gpu-opt %s --target=gfx942 --emit=asm | FileCheck %s
// CHECK-NOT: s_or_saveexec
// CHECK: v_mbcnt_hi
// CHECK-NOT: v_mbcnt
// CHECK: s_endpgm
gpu.module @kernels {
  gpu.func @k(%buffer: memref<64xf32>) kernel {
    %lane = gpu.lane_id
    %x = memref.load %buffer[%lane] : memref<64xf32>
    %sum = gpu.subgroup_reduce add %x cluster(size = 2, stride = 32) : (f32) -> f32
    memref.store %sum, %buffer[%lane] : memref<64xf32>
    gpu.return
  }
}
