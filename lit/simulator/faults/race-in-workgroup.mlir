// A tile is written again while other subgroups may still be reading it.
// RUN: %check-fault
// MENDED: ( 254, 252 )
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
    %mirror = arith.subi %c127, %t : index
    memref.store %t, %tile[%t] : !tile
    gpu.barrier
    // CHECK-DAG: .mlir:[[#@LINE+1]]:{{.*}} {{data race: this reads|reads it here}}
    %first = memref.load %tile[%mirror] : !tile
    gpu.barrier // mends
    // CHECK-DAG: .mlir:[[#@LINE+1]]:{{.*}} {{data race: this writes|writes it here}}
    memref.store %first, %tile[%t] : !tile
    gpu.barrier
    %second = memref.load %tile[%t] : !tile
    %sum = arith.addi %first, %second : index
    memref.store %sum, %out[%t] : memref<128xindex>
    gpu.terminator
  }
  %shown = vector.load %out[%c0] : memref<128xindex>, vector<2xindex>
  vector.print %shown : vector<2xindex>
  return
}
