// Half of a tile is never written, and reaches global memory.
// RUN: %check-fault
// MENDED: ( 127, 126 )
!tile = memref<128xindex, #gpu.address_space<workgroup>>
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c64 = arith.constant 64 : index
  %c127 = arith.constant 127 : index
  %c128 = arith.constant 128 : index
  %out = gpu.alloc host_shared () : memref<128xindex>
  gpu.launch blocks(%b, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%t, %ty, %tz) in (%sx = %c128, %sy = %c1, %sz = %c1)
             workgroup(%tile: !tile) {
    %writes = arith.cmpi ult, %t, %c64 : index // breaks
    %writes = arith.cmpi ult, %t, %c128 : index // mends
    scf.if %writes {
      memref.store %t, %tile[%t] : !tile
    }
    gpu.barrier
    %mirror = arith.subi %c127, %t : index
    %value = memref.load %tile[%mirror] : !tile
    // CHECK: .mlir:[[#@LINE+2]]:5: error: an unwritten value is stored at offset 0 of allocation 1
    // CHECK: .mlir:[[#@LINE-2]]:{{.*}} it was read here, from memory that was never written
    memref.store %value, %out[%t] : memref<128xindex>
    gpu.terminator
  }
  %shown = vector.load %out[%c0] : memref<128xindex>, vector<2xindex>
  vector.print %shown : vector<2xindex>
  return
}
