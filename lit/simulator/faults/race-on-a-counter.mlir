// The lanes of one subgroup all add to a counter, with no atomic operation.
// RUN: %check-fault
// MENDED: ( 8, 0 )
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %threads = arith.constant 8 : index
  %out = gpu.alloc host_shared () : memref<64xi64>
  %zeros = arith.constant dense<0> : vector<64xi64>
  vector.store %zeros, %out[%c0] : memref<64xi64>, vector<64xi64>
  gpu.launch blocks(%b, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%t, %ty, %tz) in (%sx = %threads, %sy = %c1, %sz = %c1) {
    %one = arith.constant 1 : i64
    %old = memref.load %out[%c0] : memref<64xi64> // breaks
    %new = arith.addi %old, %one : i64 // breaks
    // CHECK: .mlir:[[#@LINE+1]]:{{.*}} error: data race
    memref.store %new, %out[%c0] : memref<64xi64> // breaks
    memref.atomic_rmw addi %one, %out[%c0] : (i64, memref<64xi64>) -> i64 // mends
    gpu.terminator
  }
  %shown = vector.load %out[%c0] : memref<64xi64>, vector<2xi64>
  vector.print %shown : vector<2xi64>
  return
}
