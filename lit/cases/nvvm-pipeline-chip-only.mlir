// mlir-opt 22.1.8: exit 1: the default +ptx60 is too old for sm_80 (fatal LLVM ERROR)
// Right: derive the PTX version from the chip
// RUN: gpu-opt %s --gpu-lower-to-nvvm-pipeline=cubin-chip=sm_80 --deny-warnings | %describe | FileCheck %s
// CHECK: .target sm_80

gpu.module @kernels {
  gpu.func @apply(%buf: memref<256xf32>) kernel {
    %i = gpu.thread_id x
    %v = memref.load %buf[%i] : memref<256xf32>
    %r = math.tanh %v : f32
    memref.store %r, %buf[%i] : memref<256xf32>
    gpu.return
  }
}
