// mlir-opt 22.1.8: exit 0; max_flat_workgroup_size is 256 while the only launch uses 1024 threads
// Right: raise the bound from the constant launch size, or error at the launch
// RUN: gpu-opt %s --gpu-compile --deny-warnings | %describe | FileCheck %s
// CHECK: {{max_flat_workgroup_size: +1024}}

module attributes {gpu.container_module} {
  gpu.module @kernels [#rocdl.target<chip = "gfx942">] {
    gpu.func @apply(%buf: memref<1024xf32>) kernel {
      %i = gpu.thread_id x
      %v = memref.load %buf[%i] : memref<1024xf32>
      %r = math.tanh %v : f32
      memref.store %r, %buf[%i] : memref<1024xf32>
      gpu.return
    }
  }
  func.func @run(%buf: memref<1024xf32>) {
    %one = arith.constant 1 : index
    %threads = arith.constant 1024 : index
    gpu.launch_func @kernels::@apply blocks in (%one, %one, %one) threads in (%threads, %one, %one) args(%buf : memref<1024xf32>)
    return
  }
}
