// On AMD, a failed assertion sets the word that the runtime names and ends its wave, so that ROCm does not abort.
// Here the first kernel plays the runtime's part.
// RUN: for chip in gfx942 gfx1100; do gpu-opt run %s --device=sim:$chip | FileCheck %s || exit 1; done
// CHECK: assertion failed: never
// CHECK-NEXT: ( 1, 0 )
module attributes {gpu.container_module} {
  gpu.module @kernels {
    llvm.mlir.global weak protected @__gpu_opt_failure_flag(0 : i64) {addr_space = 1 : i32} : i64
    gpu.func @listen(%words: memref<2xi32>) kernel {
      %index = memref.extract_aligned_pointer_as_index %words : memref<2xi32> -> index
      %address = arith.index_cast %index : index to i64
      %variable = llvm.mlir.addressof @__gpu_opt_failure_flag : !llvm.ptr<1>
      llvm.store %address, %variable : i64, !llvm.ptr<1>
      gpu.return
    }
    gpu.func @fail(%words: memref<2xi32>, %holds: i1) kernel {
      cf.assert %holds, "never"
      %c1 = arith.constant 1 : index
      %seven = arith.constant 7 : i32
      memref.store %seven, %words[%c1] : memref<2xi32>
      gpu.return
    }
  }
  func.func @main() {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %no = arith.constant false
    %zeros = arith.constant dense<0> : vector<2xi32>
    %words = gpu.alloc host_shared () : memref<2xi32>
    vector.store %zeros, %words[%c0] : memref<2xi32>, vector<2xi32>
    gpu.launch_func @kernels::@listen blocks in (%c1, %c1, %c1) threads in (%c1, %c1, %c1) args(%words : memref<2xi32>)
    gpu.launch_func @kernels::@fail blocks in (%c1, %c1, %c1) threads in (%c1, %c1, %c1)
        args(%words : memref<2xi32>, %no : i1)
    %after = vector.load %words[%c0] : memref<2xi32>, vector<2xi32>
    vector.print %after : vector<2xi32>
    return
  }
}
