// The first thread reads one element past the end of a tile.
// RUN: %check-fault
// MENDED: ( 127, 126 )
!tile = memref<128xindex, #gpu.address_space<workgroup>>
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c127 = arith.constant 127 : index
  %c128 = arith.constant 128 : index
  %out = gpu.alloc host_shared () : memref<128xindex>
  gpu.launch blocks(%b, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%t, %ty, %tz) in (%sx = %c128, %sy = %c1, %sz = %c1)
             workgroup(%tile: !tile) {
    memref.store %t, %tile[%t] : !tile
    gpu.barrier
    %i = arith.subi %c128, %t : index // breaks
    %i = arith.subi %c127, %t : index // mends
    // CHECK: .mlir:[[#@LINE+2]]:{{.*}} error: out of bounds: this reads {{[48]}} bytes at offset 1024 of {{.*}}workgroup memory
    // CHECK: thread [0, 0, 0]
    %value = memref.load %tile[%i] : !tile
    memref.store %value, %out[%t] : memref<128xindex>
    gpu.terminator
  }
  %shown = vector.load %out[%c0] : memref<128xindex>, vector<2xindex>
  vector.print %shown : vector<2xindex>
  return
}
