// RUN: %check-on-both-vendors
// The high words of 65536 squared.
// CHECK: ( ( 1, 1 ), ( 1, 1 ) )
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %a = gpu.alloc host_shared () : memref<2x2xi32>
  %a_init = arith.constant dense<65536> : vector<2x2xi32>
  vector.store %a_init, %a[%c0, %c0] : memref<2x2xi32>, vector<2x2xi32>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c1, %sy = %c1, %sz = %c1) {
    %v = vector.load %a[%c0, %c0] : memref<2x2xi32>, vector<2x2xi32>
    %low, %high = arith.mulsi_extended %v, %v : vector<2x2xi32>
    vector.print %high : vector<2x2xi32>
    gpu.terminator
  }
  return
}
