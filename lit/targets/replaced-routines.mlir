// A routine of a device library is optimized before it is linked. It must still call what the user has put in place of
// one of its helpers.
// RUN: gpu-opt run %s --device=sim:gfx942 | FileCheck %s --match-full-lines

module attributes {gpu.container_module} {
  gpu.module @kernels {
    llvm.func @__ocml_atan_f32(f32) -> f32
    llvm.func @__ocmlpriv_atanred_f32(%x: f32) -> f32 {
      %answer = llvm.mlir.constant(42.0 : f32) : f32
      llvm.return %answer : f32
    }

    gpu.func @apply(%x: f32, %out: memref<f32>) kernel {
      %y = llvm.call @__ocml_atan_f32(%x) : (f32) -> f32
      memref.store %y, %out[] : memref<f32>
      gpu.return
    }
  }

  func.func @main() {
    %c1 = arith.constant 1 : index
    %x = arith.constant 0.5 : f32
    %out = gpu.alloc host_shared () : memref<f32>
    gpu.launch_func @kernels::@apply blocks in (%c1, %c1, %c1) threads in (%c1, %c1, %c1) args(%x : f32, %out : memref<f32>)
    %y = memref.load %out[] : memref<f32>
    vector.print %y : f32
    // CHECK: 42
    return
  }
}
