// RUN: %check-on-both-vendors
// A gather from a view whose stride is not 1.
// CHECK: ( 3, 1 )
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %a = gpu.alloc host_shared () : memref<4xi32>
  %a_init = arith.constant dense<[1, 2, 3, 4]> : vector<4xi32>
  vector.store %a_init, %a[%c0] : memref<4xi32>, vector<4xi32>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c1, %sy = %c1, %sz = %c1) {
    %odd = memref.subview %a[0] [2] [2] : memref<4xi32> to memref<2xi32, strided<[2]>>
    %at = arith.constant dense<[1, 0]> : vector<2xi32>
    %m = arith.constant dense<true> : vector<2xi1>
    %v = vector.gather %odd[%c0] [%at], %m, %at : memref<2xi32, strided<[2]>>, vector<2xi32>, vector<2xi1>, vector<2xi32> into vector<2xi32>
    vector.print %v : vector<2xi32>
    gpu.terminator
  }
  return
}
