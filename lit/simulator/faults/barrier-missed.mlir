// Only half of the block reaches a barrier.
// RUN: %check-fault
// MENDED: ( 0, 1 )
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c64 = arith.constant 64 : index
  %c128 = arith.constant 128 : index
  %out = gpu.alloc host_shared () : memref<128xindex>
  gpu.launch blocks(%b, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%t, %ty, %tz) in (%sx = %c128, %sy = %c1, %sz = %c1) {
    %is_low = arith.cmpi ult, %t, %c64 : index
    scf.if %is_low {
      // CHECK: .mlir:[[#@LINE+2]]:7: error: only 64 of the 128 threads that this barrier waits for reach it
      // CHECK: thread [64, 0, 0] of block [0, 0, 0] has ended without reaching it
      gpu.barrier // breaks
      memref.store %t, %out[%t] : memref<128xindex>
    }
    gpu.barrier // mends
    gpu.terminator
  }
  %shown = vector.load %out[%c0] : memref<128xindex>, vector<2xindex>
  vector.print %shown : vector<2xindex>
  return
}
