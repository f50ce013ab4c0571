// RUN: %check-on-both-vendors
// The second row of a device matrix, a contiguous view with an offset, is copied to the host.
// CHECK: ( 4, 5, 6 )
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %matrix = gpu.alloc () : memref<2x3xi32>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c2, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c3, %sy = %c1, %sz = %c1) {
    %id = gpu.global_id x
    %n = arith.addi %id, %c1 : index
    %v = arith.index_cast %n : index to i32
    memref.store %v, %matrix[%bx, %tx] : memref<2x3xi32>
    gpu.terminator
  }
  %row = memref.subview %matrix[1, 0] [1, 3] [1, 1] : memref<2x3xi32> to memref<3xi32, strided<[1], offset: 3>>
  %host = memref.alloc() : memref<3xi32>
  gpu.memcpy %host, %row : memref<3xi32>, memref<3xi32, strided<[1], offset: 3>>
  %got = vector.load %host[%c0] : memref<3xi32>, vector<3xi32>
  vector.print %got : vector<3xi32>
  return
}
