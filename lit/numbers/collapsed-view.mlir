// RUN: %check-on-both-vendors
// Collapsing takes the stride of the dimension that is not 1 long, though which that is shows only at run time.
// CHECK: ( 0, 4, 8 )
// CHECK-NEXT: ( 4, 5, 6 )
!view = memref<?x?xi32, strided<[?, ?], offset: ?>>
!line = memref<?xi32, strided<[?], offset: ?>>
func.func @show(%view: !view) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %line = memref.collapse_shape %view [[0, 1]] : !view into !line
  %x = memref.load %line[%c0] : !line
  %y = memref.load %line[%c1] : !line
  %z = memref.load %line[%c2] : !line
  %all = vector.from_elements %x, %y, %z : vector<3xi32>
  vector.print %all : vector<3xi32>
  return
}

func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %a = gpu.alloc host_shared () : memref<3x4xi32>
  %values = arith.constant dense<[[0, 1, 2, 3], [4, 5, 6, 7], [8, 9, 10, 11]]> : vector<3x4xi32>
  vector.store %values, %a[%c0, %c0] : memref<3x4xi32>, vector<3x4xi32>
  %column = memref.subview %a[0, 0] [3, 1] [1, 1] : memref<3x4xi32> to memref<3x1xi32, strided<[4, 1]>>
  %row = memref.subview %a[1, 0] [1, 3] [1, 1] : memref<3x4xi32> to memref<1x3xi32, strided<[4, 1], offset: 4>>
  %first = memref.cast %column : memref<3x1xi32, strided<[4, 1]>> to !view
  %second = memref.cast %row : memref<1x3xi32, strided<[4, 1], offset: 4>> to !view
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1) threads(%tx, %ty, %tz) in (%sx = %c1, %sy = %c1, %sz = %c1) {
    func.call @show(%first) : (!view) -> ()
    func.call @show(%second) : (!view) -> ()
    gpu.terminator
  }
  return
}
