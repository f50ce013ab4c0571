// RUN: %check-on-both-vendors
// A copy lands at the offset of its destination.
// CHECK: ( 0, 0, 7, 8 )
func.func @main() {
  %c0 = arith.constant 0 : index
  %a = gpu.alloc host_shared () : memref<4xi32>
  %a_init = arith.constant dense<0> : vector<4xi32>
  vector.store %a_init, %a[%c0] : memref<4xi32>, vector<4xi32>
  %b = gpu.alloc host_shared () : memref<2xi32>
  %b_init = arith.constant dense<[7, 8]> : vector<2xi32>
  vector.store %b_init, %b[%c0] : memref<2xi32>, vector<2xi32>
  %half = memref.subview %a[2] [2] [1] : memref<4xi32> to memref<2xi32, strided<[1], offset: 2>>
  gpu.memcpy %half, %b : memref<2xi32, strided<[1], offset: 2>>, memref<2xi32>
  %a_now = vector.load %a[%c0] : memref<4xi32>, vector<4xi32>
  vector.print %a_now : vector<4xi32>
  return
}
