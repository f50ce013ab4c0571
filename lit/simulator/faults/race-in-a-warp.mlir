// On NVIDIA's GPUs, the lanes of one warp are not in step.
// RUN: %check-fault-on-nvidia
// MENDED: ( 1, 0 )
!tile = memref<128xindex, #gpu.address_space<workgroup>>
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c32 = arith.constant 32 : index
  %out = gpu.alloc host_shared () : memref<128xindex>
  gpu.launch blocks(%b, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%t, %ty, %tz) in (%sx = %c32, %sy = %c1, %sz = %c1)
             workgroup(%tile: !tile) {
    memref.store %t, %tile[%t] : !tile
    %everyone = arith.constant -1 : i32
    nvvm.bar.warp.sync %everyone : i32 // mends
    %neighbour = arith.xori %t, %c1 : index
    // CHECK: .mlir:[[#@LINE+1]]:{{.*}} error: data race
    %value = memref.load %tile[%neighbour] : !tile
    memref.store %value, %out[%t] : memref<128xindex>
    gpu.terminator
  }
  %shown = vector.load %out[%c0] : memref<128xindex>, vector<2xindex>
  vector.print %shown : vector<2xindex>
  return
}
