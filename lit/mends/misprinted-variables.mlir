// Each thread adds its element of a table of 24-bit numbers to a lone f16.
// RUN: %check-mend run --device=sim:sm_80
// CHECK: ( 9, 70002 )
module attributes {gpu.container_module} {
  gpu.module @kernels {
    memref.global @table : memref<2xi24> = dense<[7, 70000]>
    memref.global @lone : memref<f16> = dense<2.0>
    gpu.func @k(%results: memref<2xi32>) kernel {
      %t = gpu.thread_id x
      %table = memref.get_global @table : memref<2xi24>
      %lone = memref.get_global @lone : memref<f16>
      %element = memref.load %table[%t] : memref<2xi24>
      %half = memref.load %lone[] : memref<f16>
      %left = arith.extui %element : i24 to i32
      %right = arith.fptosi %half : f16 to i32
      %sum = arith.addi %left, %right : i32
      memref.store %sum, %results[%t] : memref<2xi32>
      gpu.return
    }
  }
  func.func @main() {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c2 = arith.constant 2 : index
    %results = gpu.alloc host_shared () : memref<2xi32>
    gpu.launch_func @kernels::@k blocks in (%c1, %c1, %c1) threads in (%c2, %c1, %c1) args(%results : memref<2xi32>)
    %all = vector.load %results[%c0] : memref<2xi32>, vector<2xi32>
    vector.print %all : vector<2xi32>
    return
  }
}
