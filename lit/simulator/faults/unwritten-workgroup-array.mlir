// The optimizer would erase an array that nothing writes.
// RUN: %check-fault
// MENDED: ( 0, 2 )
!tile = memref<32xindex, #gpu.address_space<workgroup>>
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %threads = arith.constant 32 : index
  %out = gpu.alloc host_shared () : memref<64xindex>
  %zeros = arith.constant dense<0> : vector<64xindex>
  vector.store %zeros, %out[%c0] : memref<64xindex>, vector<64xindex>
  gpu.launch blocks(%b, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%t, %ty, %tz) in (%sx = %threads, %sy = %c1, %sz = %c1)
             workgroup(%tile: !tile) {
    memref.store %t, %tile[%t] : !tile // mends
    %value = memref.load %tile[%t] : !tile
    %sum = arith.addi %value, %t : index
    // CHECK: .mlir:[[#@LINE+1]]:{{.*}} error: an unwritten value is stored
    memref.store %sum, %out[%t] : memref<64xindex>
    gpu.terminator
  }
  %shown = vector.load %out[%c0] : memref<64xindex>, vector<2xindex>
  vector.print %shown : vector<2xindex>
  return
}
