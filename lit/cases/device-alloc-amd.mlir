// mlir-opt 22.1.8: exit 0; malloc and free are left undefined
// Right: link a device allocator, or error at memref.alloc
// RUN: gpu-opt %s --convert-scf-to-cf --convert-gpu-to-rocdl='chipset=gfx942' --reconcile-unrealized-casts --gpu-module-to-binary --deny-warnings | %describe | FileCheck %s
// CHECK: .kd

gpu.module @kernels [#rocdl.target<chip = "gfx942">] {
  gpu.func @scratch(%n: index, %buf: memref<256xf32>) kernel {
    %i = gpu.thread_id x
    %tmp = memref.alloc(%n) : memref<?xf32>
    %v = memref.load %buf[%i] : memref<256xf32>
    memref.store %v, %tmp[%i] : memref<?xf32>
    %w = memref.load %tmp[%n] : memref<?xf32>
    memref.store %w, %buf[%i] : memref<256xf32>
    memref.dealloc %tmp : memref<?xf32>
    gpu.return
  }
}
