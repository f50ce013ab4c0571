// RUN: %check-on-both-vendors
// A column that runs past the view's two rows is padded; the last column of the whole is not.
// CHECK: ( 1, 5, -1, -1 )
// CHECK-NEXT: ( 4, 8, 12, 16 )
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %a = gpu.alloc host_shared () : memref<4x4xi32>
  %a_init = arith.constant dense<[[1, 2, 3, 4], [5, 6, 7, 8], [9, 10, 11, 12], [13, 14, 15, 16]]> : vector<4x4xi32>
  vector.store %a_init, %a[%c0, %c0] : memref<4x4xi32>, vector<4x4xi32>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c1, %sy = %c1, %sz = %c1) {
    %pad = arith.constant -1 : i32
    %top = memref.subview %a[0, 0] [2, 4] [1, 1] : memref<4x4xi32> to memref<2x4xi32, strided<[4, 1]>>
    %v = vector.transfer_read %top[%c0, %c0], %pad {permutation_map = affine_map<(i, j) -> (i)>} : memref<2x4xi32, strided<[4, 1]>>, vector<4xi32>
    vector.print %v : vector<4xi32>
    // %tx is 0, and not a constant.
    %w = vector.transfer_read %a[%tx, %c3], %pad {permutation_map = affine_map<(i, j) -> (i)>} : memref<4x4xi32>, vector<4xi32>
    vector.print %w : vector<4xi32>
    gpu.terminator
  }
  return
}
