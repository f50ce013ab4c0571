// mlir-opt 22.1.8: exit 1; right rule, but at <unknown>:0 and without the argument
// Right: error at the argument
// RUN: not gpu-opt %s --convert-scf-to-cf --convert-gpu-to-rocdl='chipset=gfx942 use-bare-ptr-memref-call-conv' --reconcile-unrealized-casts --gpu-module-to-binary 2>&1 | FileCheck %s

gpu.module @kernels [#rocdl.target<chip = "gfx942">] {
  // CHECK: [[#@LINE+2]]:3: error: argument 0 is memref<?xf32>, but a bare pointer needs a static shape and layout
  // CHECK: help: give it static sizes, or do not ask for bare pointers
  gpu.func @apply(%buf: memref<?xf32>) kernel {
    %i = gpu.thread_id x
    %v = memref.load %buf[%i] : memref<?xf32>
    %r = math.tanh %v : f32
    memref.store %r, %buf[%i] : memref<?xf32>
    gpu.return
  }
}
