// RUN: %check-on-both-vendors
// A mask is in memory's order, so this one hides only a[1][0][0], the 3.
// CHECK: ( ( 1, -1 ), ( 2, 4 ) )
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %a = gpu.alloc host_shared () : memref<2x1x2xi32>
  %a_init = arith.constant dense<[[[1, 2]], [[3, 4]]]> : vector<2x1x2xi32>
  vector.store %a_init, %a[%c0, %c0, %c0] : memref<2x1x2xi32>, vector<2x1x2xi32>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c1, %sy = %c1, %sz = %c1) {
    %pad = arith.constant -1 : i32
    %m = arith.constant dense<[[true, true], [false, true]]> : vector<2x2xi1>
    %v = vector.transfer_read %a[%c0, %c0, %c0], %pad, %m {in_bounds = [true, true], permutation_map = affine_map<(i, j, k) -> (k, i)>} : memref<2x1x2xi32>, vector<2x2xi32>
    vector.print %v : vector<2x2xi32>
    gpu.terminator
  }
  return
}
