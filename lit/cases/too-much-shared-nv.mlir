// mlir-opt 22.1.8: exit 1; the ptxas log gives sizes in hex, followed by dumps of the module
// Right: error at the attribution, suggesting dynamic shared memory
// RUN: not gpu-opt %s --convert-scf-to-cf --convert-gpu-to-nvvm --convert-nvvm-to-llvm --reconcile-unrealized-casts --gpu-module-to-binary 2>&1 | FileCheck %s

gpu.module @kernels [#nvvm.target<chip = "sm_80">] {
  // CHECK: [[#@LINE+2]]:3: error: `stage` needs 131072 bytes of static workgroup memory, but sm_80 allows 49152
  // CHECK: help: take the rest as dynamic shared memory, with `gpu.dynamic_shared_memory` and a size at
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
