// mlir-opt 22.1.8: exit 1; gives size and limit, but at <unknown>:0:0
// Right: the same text at the workgroup attribution
// RUN: not gpu-opt %s --convert-scf-to-cf --convert-gpu-to-rocdl='chipset=gfx942' --reconcile-unrealized-casts --gpu-module-to-binary 2>&1 | FileCheck %s

gpu.module @kernels [#rocdl.target<chip = "gfx942">] {
  // CHECK: [[#@LINE+2]]:3: error: `stage` needs 131072 bytes of static workgroup memory, but gfx942 allows 65536
  // CHECK: help: use smaller tiles
  gpu.func @stage(%buf: memref<256xf32>, %j: index) workgroup(%tile: memref<32768xf32, #gpu.address_space<workgroup>>) kernel {
    %i = gpu.thread_id x
    %v = memref.load %buf[%i] : memref<256xf32>
    memref.store %v, %tile[%i] : memref<32768xf32, #gpu.address_space<workgroup>>
    gpu.barrier
    %r = memref.load %tile[%j] : memref<32768xf32, #gpu.address_space<workgroup>>
    memref.store %r, %buf[%i] : memref<256xf32>
    gpu.return
  }
}
