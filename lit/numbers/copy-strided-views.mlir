// RUN: %check-on-both-vendors
!tile = memref<?x2xi8, strided<[4, 1], offset: 5>>
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %a = gpu.alloc host_shared () : memref<3x4xi8>
  %seven = arith.constant 7 : i8
  %three = arith.constant 3 : i8
  %tile = memref.subview %a[1, 1] [%c2, 2] [1, 1] : memref<3x4xi8> to !tile
  %empty = memref.subview %a[1, 1] [%c0, 2] [1, 1] : memref<3x4xi8> to !tile
  %column = memref.subview %a[0, 1] [3, 1] [1, 1] : memref<3x4xi8> to memref<3xi8, strided<[4], offset: 1>>
  %copy = gpu.alloc host_shared () : memref<3xi8>
  %t0 = gpu.wait async
  %t1 = gpu.memset async [%t0] %a, %seven : memref<3x4xi8>, i8
  %t2 = gpu.memset async [%t1] %tile, %three : !tile, i8
  %t3 = gpu.memset async [%t2] %empty, %seven : !tile, i8
  %t4 = gpu.memcpy async [%t3] %copy, %column : memref<3xi8>, memref<3xi8, strided<[4], offset: 1>>
  gpu.wait [%t4]
  // CHECK: ( ( 7, 7, 7, 7 ), ( 7, 3, 3, 7 ), ( 7, 3, 3, 7 ) )
  // CHECK-NEXT: ( 7, 3, 3 )
  %all = vector.load %a[%c0, %c0] : memref<3x4xi8>, vector<3x4xi8>
  %copied = vector.load %copy[%c0] : memref<3xi8>, vector<3xi8>
  vector.print %all : vector<3x4xi8>
  vector.print %copied : vector<3xi8>

  // CHECK-NEXT: 1 2
  %pairs = gpu.alloc host_shared () : memref<5xcomplex<f64>>
  %last = memref.subview %pairs[2] [3] [1] : memref<5xcomplex<f64>> to memref<3xcomplex<f64>, strided<[1], offset: 2>>
  %value = complex.constant [1.0, 2.0] : complex<f64>
  gpu.memset %last, %value : memref<3xcomplex<f64>, strided<[1], offset: 2>>, complex<f64>
  %c4 = arith.constant 4 : index
  %filled = memref.load %pairs[%c4] : memref<5xcomplex<f64>>
  %re = complex.re %filled : complex<f64>
  %im = complex.im %filled : complex<f64>
  vector.print %re : f64 punctuation <no_punctuation>
  vector.print str " "
  vector.print %im : f64
  return
}
