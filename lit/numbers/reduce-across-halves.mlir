// RUN: gpu-opt run %s --target=cpu:gfx942 | FileCheck %s --match-full-lines
// Lane t gets t + (t ^ 32). On gfx9 the lane number is computed twice in one register with all lanes on, giving 32, 37, 42, 47.
// CHECK: ( 32, 34, 0, 0 )
// CHECK-NEXT: ( 32, 34, 36, 38 )
module attributes {gpu.container_module} {
  gpu.module @kernels {
    gpu.func @lanes(%branch: memref<64xi32>, %out: memref<64xi32>) kernel {
      %c2 = arith.constant 2 : index
      %c32 = arith.constant 32 : index
      %t = gpu.thread_id x
      %v = arith.index_cast %t : index to i32
      %low = arith.remui %t, %c32 : index
      %few = arith.cmpi ult, %low, %c2 : index
      scf.if %few {
        %a = gpu.subgroup_reduce add %v cluster(size = 2, stride = 32) : (i32) -> i32
        memref.store %a, %branch[%t] : memref<64xi32>
      }
      %b = gpu.subgroup_reduce add %v cluster(size = 2, stride = 32) : (i32) -> i32
      memref.store %b, %out[%t] : memref<64xi32>
      gpu.return
    }
  }
  func.func @main() {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c64 = arith.constant 64 : index
    %zero = arith.constant 0 : i32
    %branch = gpu.alloc host_shared () : memref<64xi32>
    %out = gpu.alloc host_shared () : memref<64xi32>
    linalg.fill ins(%zero : i32) outs(%branch : memref<64xi32>)
    gpu.launch_func @kernels::@lanes blocks in (%c1, %c1, %c1) threads in (%c64, %c1, %c1)
        args(%branch : memref<64xi32>, %out : memref<64xi32>)
    %a = vector.load %branch[%c0] : memref<64xi32>, vector<4xi32>
    %b = vector.load %out[%c0] : memref<64xi32>, vector<4xi32>
    vector.print %a : vector<4xi32>
    vector.print %b : vector<4xi32>
    return
  }
}
