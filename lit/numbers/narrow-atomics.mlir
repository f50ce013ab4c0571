// A narrow atomic operation is a loop on its whole word, and one with a body is a loop around that. Neither is a race.
// RUN: %check-on-both-vendors
// CHECK: ( 64, 64, 0 )
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c128 = arith.constant 128 : index
  %counts = gpu.alloc host_shared () : memref<3xi8>
  %zeros = arith.constant dense<0> : vector<3xi8>
  vector.store %zeros, %counts[%c0] : memref<3xi8>, vector<3xi8>
  gpu.launch blocks(%b, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%t, %ty, %tz) in (%sx = %c128, %sy = %c1, %sz = %c1) {
    %i = arith.andi %t, %c1 : index
    %one = arith.constant 1 : i8
    %old = memref.generic_atomic_rmw %counts[%i] : memref<3xi8> {
    ^bb0(%count: i8):
      %more = arith.addi %count, %one : i8
      memref.atomic_yield %more : i8
    }
    gpu.terminator
  }
  %shown = vector.load %counts[%c0] : memref<3xi8>, vector<3xi8>
  vector.print %shown : vector<3xi8>
  return
}
