// On AMD, a wave's own barrier orders its lanes.
// RUN: sed '/ mends$/d' %s | not gpu-opt run --device=sim:gfx942 2>&1 | grep 'error: data race'
// RUN: for chip in gfx942 gfx1201; do gpu-opt run %s --device=sim:$chip | FileCheck %s --check-prefix=MENDED || exit; done
// MENDED: ( 1, 0 )
!tile = memref<128xindex, #gpu.address_space<workgroup>>
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %threads = arith.constant 128 : index
  %out = gpu.alloc host_shared () : memref<128xindex>
  %zeros = arith.constant dense<0> : vector<128xindex>
  vector.store %zeros, %out[%c0] : memref<128xindex>, vector<128xindex>
  gpu.launch blocks(%b, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%t, %ty, %tz) in (%sx = %threads, %sy = %c1, %sz = %c1)
             workgroup(%tile: !tile) {
    memref.store %t, %tile[%t] : !tile
    llvm.call_intrinsic "llvm.amdgcn.wave.barrier"() : () -> () // mends
    %neighbour = arith.xori %t, %c1 : index
    %value = memref.load %tile[%neighbour] : !tile
    memref.store %value, %out[%t] : memref<128xindex>
    gpu.terminator
  }
  %shown = vector.load %out[%c0] : memref<128xindex>, vector<2xindex>
  vector.print %shown : vector<2xindex>
  return
}
