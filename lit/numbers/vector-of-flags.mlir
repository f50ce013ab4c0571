// RUN: %check-on-both-vendors
// Four flags stored one by one and read as a vector are the same four.
// CHECK: ( 1, 0, 1, 1 )
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %yes = arith.constant true
  %no = arith.constant false
  %flags = gpu.alloc host_shared () : memref<4xi1>
  %out = gpu.alloc host_shared () : memref<4xi32>
  memref.store %yes, %flags[%c0] : memref<4xi1>
  memref.store %no, %flags[%c1] : memref<4xi1>
  memref.store %yes, %flags[%c2] : memref<4xi1>
  memref.store %yes, %flags[%c3] : memref<4xi1>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c1, %sy = %c1, %sz = %c1) {
    %v = vector.transfer_read %flags[%c0], %no {in_bounds = [true]} : memref<4xi1>, vector<4xi1>
    %wide = arith.extui %v : vector<4xi1> to vector<4xi32>
    vector.store %wide, %out[%c0] : memref<4xi32>, vector<4xi32>
    gpu.terminator
  }
  %got = vector.load %out[%c0] : memref<4xi32>, vector<4xi32>
  vector.print %got : vector<4xi32>
  return
}
