// mlir-opt 22.1.8: exit 0; the launch passes 5 arguments to a kernel that takes 1
// Right: one calling-convention setting for both sides; error on a mismatch
// RUN: not gpu-opt %s --convert-scf-to-cf --convert-gpu-to-rocdl='chipset=gfx942 use-bare-ptr-memref-call-conv' --reconcile-unrealized-casts --gpu-to-llvm --reconcile-unrealized-casts --gpu-module-to-binary 2>&1 | FileCheck %s

module attributes {gpu.container_module} {
  gpu.module @kernels [#rocdl.target<chip = "gfx942">] {
    gpu.func @apply(%buf: memref<256xf32>) kernel {
      %i = gpu.thread_id x
      %v = memref.load %buf[%i] : memref<256xf32>
      %r = math.tanh %v : f32
      memref.store %r, %buf[%i] : memref<256xf32>
      gpu.return
    }
  }
  func.func @run(%buf: memref<256xf32>) {
    %one = arith.constant 1 : index
    %threads = arith.constant 256 : index
    // CHECK: [[#@LINE+2]]:5: error: this launch passes 5 arguments once lowered, but `apply` takes 1
    // CHECK: help: a memref is one argument as a bare pointer and five or more otherwise; `--bare-pointers`
    gpu.launch_func @kernels::@apply blocks in (%one, %one, %one) threads in (%threads, %one, %one) args(%buf : memref<256xf32>)
    return
  }
}
