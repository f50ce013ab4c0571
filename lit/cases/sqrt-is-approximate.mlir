// mlir-opt 22.1.8: exit 0; math.sqrt without fastmath becomes sqrt.approx.f32
// Right: emit sqrt.rn.f32 unless fast math is asked for
// RUN: gpu-opt %s --convert-scf-to-cf --convert-gpu-to-nvvm --convert-nvvm-to-llvm --reconcile-unrealized-casts --gpu-module-to-binary=format=isa --deny-warnings | %describe | FileCheck %s
// CHECK: sqrt.rn.f32

gpu.module @kernels [#nvvm.target<chip = "sm_80">] {
  gpu.func @apply(%buf: memref<256xf32>) kernel {
    %i = gpu.thread_id x
    %v = memref.load %buf[%i] : memref<256xf32>
    %r = math.sqrt %v : f32
    memref.store %r, %buf[%i] : memref<256xf32>
    gpu.return
  }
}
