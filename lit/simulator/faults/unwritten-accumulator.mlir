// The optimizer would take the sum to start from whatever suits it.
// RUN: %check-fault
// MENDED: ( 0, 1 )
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %threads = arith.constant 2 : index
  %out = gpu.alloc host_shared () : memref<64xindex>
  %zeros = arith.constant dense<0> : vector<64xindex>
  vector.store %zeros, %out[%c0] : memref<64xindex>, vector<64xindex>
  gpu.launch blocks(%b, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%t, %ty, %tz) in (%sx = %threads, %sy = %c1, %sz = %c1) {
    %sum = memref.alloca() : memref<index>
    memref.store %c0, %sum[] : memref<index> // mends
    %old = memref.load %sum[] : memref<index>
    %new = arith.addi %old, %t : index
    // CHECK: .mlir:[[#@LINE+2]]:{{.*}} error: an unwritten value is stored
    // CHECK: second build
    memref.store %new, %out[%t] : memref<64xindex>
    gpu.terminator
  }
  %shown = vector.load %out[%c0] : memref<64xindex>, vector<2xindex>
  vector.print %shown : vector<2xindex>
  return
}
