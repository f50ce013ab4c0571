// The second row is copied, and not the first.
// RUN: %check-mend run --device=sim:sm_80 --gpu-to-llvm
// CHECK: ( 4, 5, 6, 7 )
func.func @main() {
  %c0 = arith.constant 0 : index
  %table = gpu.alloc host_shared () : memref<3x4xi32>
  %cells = arith.constant dense<[[0, 1, 2, 3], [4, 5, 6, 7], [8, 9, 10, 11]]> : vector<3x4xi32>
  vector.store %cells, %table[%c0, %c0] : memref<3x4xi32>, vector<3x4xi32>
  %row = memref.subview %table[1, 0] [1, 4] [1, 1] : memref<3x4xi32> to memref<4xi32, strided<[1], offset: 4>>
  %copy = gpu.alloc host_shared () : memref<4xi32>
  %start = gpu.wait async
  %end = gpu.memcpy async [%start] %copy, %row : memref<4xi32>, memref<4xi32, strided<[1], offset: 4>>
  gpu.wait [%end]
  %all = vector.load %copy[%c0] : memref<4xi32>, vector<4xi32>
  vector.print %all : vector<4xi32>
  return
}
