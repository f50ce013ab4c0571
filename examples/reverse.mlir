// Reverses 128 numbers through workgroup memory. Take out the barrier, and the simulator reports a race.
!tile = memref<128xindex, #gpu.address_space<workgroup>>

func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c127 = arith.constant 127 : index
  %c128 = arith.constant 128 : index
  %out = gpu.alloc host_shared () : memref<128xindex>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%t, %ty, %tz) in (%sx = %c128, %sy = %c1, %sz = %c1) workgroup(%tile: !tile) {
    memref.store %t, %tile[%t] : !tile
    gpu.barrier
    %mirror = arith.subi %c127, %t : index
    %value = memref.load %tile[%mirror] : !tile
    memref.store %value, %out[%t] : memref<128xindex>
    gpu.terminator
  }
  %first = vector.load %out[%c0] : memref<128xindex>, vector<4xindex>
  vector.print %first : vector<4xindex>
  return
}
