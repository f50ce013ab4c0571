// mlir-opt 22.1.8: exit 0; reqd_workgroup_size is 2048 while max_flat_workgroup_size is 1024
// Right: error: a workgroup holds at most 1024 threads
// RUN: not gpu-opt %s --convert-scf-to-cf --convert-gpu-to-rocdl='chipset=gfx942' --reconcile-unrealized-casts --gpu-module-to-binary 2>&1 | FileCheck %s

gpu.module @kernels [#rocdl.target<chip = "gfx942">] {
  // CHECK: [[#@LINE+2]]:3: error: `apply` declares a block of 2048 threads, but a block holds 1 to 1024
  // CHECK: help: use smaller blocks, and more of them
  gpu.func @apply(%buf: memref<256xf32>) kernel attributes {known_block_size = array<i32: 2048, 1, 1>} {
    %i = gpu.thread_id x
    %v = memref.load %buf[%i] : memref<256xf32>
    %r = math.tanh %v : f32
    memref.store %r, %buf[%i] : memref<256xf32>
    gpu.return
  }
}
