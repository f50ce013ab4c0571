// RUN: %check-on-both-vendors
// Lanes 1 to 3 get the lane below's value; -1 marks one that is not valid.
// CHECK: ( -1, 0, 1, 2 )
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %i1 = arith.constant 1 : i32
  %i4 = arith.constant 4 : i32
  %a = gpu.alloc host_shared () : memref<4xi32>
  %a_init = arith.constant dense<0> : vector<4xi32>
  vector.store %a_init, %a[%c0] : memref<4xi32>, vector<4xi32>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c4, %sy = %c1, %sz = %c1) {
    %v = arith.index_cast %tx : index to i32
    %r, %valid = gpu.shuffle up %v, %i1, %i4 : i32
    %none = arith.constant -1 : i32
    %s = arith.select %valid, %r, %none : i32
    memref.store %s, %a[%tx] : memref<4xi32>
    gpu.terminator
  }
  %a_now = vector.load %a[%c0] : memref<4xi32>, vector<4xi32>
  vector.print %a_now : vector<4xi32>
  return
}
