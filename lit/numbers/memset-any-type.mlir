// RUN: %check-on-both-vendors
// Any element type, and a view with an offset.
// CHECK: ( 0, 0 )
// CHECK-NEXT: ( 1, 2, 0, 0 )
func.func @main() {
  %c0 = arith.constant 0 : index
  %i0 = arith.constant 0 : i32
  %d = gpu.alloc host_shared () : memref<2xf64>
  %d_init = arith.constant dense<1.0> : vector<2xf64>
  vector.store %d_init, %d[%c0] : memref<2xf64>, vector<2xf64>
  %zero = arith.constant 0.0 : f64
  gpu.memset %d, %zero : memref<2xf64>, f64
  %d_now = vector.load %d[%c0] : memref<2xf64>, vector<2xf64>
  vector.print %d_now : vector<2xf64>
  %a = gpu.alloc host_shared () : memref<4xi32>
  %a_init = arith.constant dense<[1, 2, 3, 4]> : vector<4xi32>
  vector.store %a_init, %a[%c0] : memref<4xi32>, vector<4xi32>
  %half = memref.subview %a[2] [2] [1] : memref<4xi32> to memref<2xi32, strided<[1], offset: 2>>
  gpu.memset %half, %i0 : memref<2xi32, strided<[1], offset: 2>>, i32
  %a_now = vector.load %a[%c0] : memref<4xi32>, vector<4xi32>
  vector.print %a_now : vector<4xi32>
  return
}
