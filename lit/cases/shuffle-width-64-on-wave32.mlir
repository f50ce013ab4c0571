// mlir-opt 22.1.8: SIGABRT (134): cannot select llvm.amdgcn.permlane32.swap
// Right: error at the op: width 64 exceeds the wave size
// RUN: not gpu-opt %s --gpu-compile 2>&1 | FileCheck %s

gpu.module @kernels [#rocdl.target<chip = "gfx1201">] {
  gpu.func @swap_halves(%buf: memref<256xf32>) kernel {
    %i = gpu.thread_id x
    %offset = arith.constant 32 : i32
    %width = arith.constant 64 : i32
    %v = memref.load %buf[%i] : memref<256xf32>
    // CHECK: [[#@LINE+2]]:15: error: a width of 64 does not fit in this target's subgroup of 32 lanes
    // CHECK: help: keep within `gpu.subgroup_size`, or choose a target that takes `--subgroup-size=64`
    %r, %ok = gpu.shuffle xor %v, %offset, %width : f32
    memref.store %r, %buf[%i] : memref<256xf32>
    gpu.return
  }
}
