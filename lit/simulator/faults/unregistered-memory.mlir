// The kernel writes to the host's ordinary memory.
// RUN: %check-fault
// MENDED: ( 0, 1 )
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c128 = arith.constant 128 : index
  %out = memref.alloc() : memref<128xindex>
  %unranked = memref.cast %out : memref<128xindex> to memref<*xindex>
  gpu.host_register %unranked : memref<*xindex> // mends
  gpu.launch blocks(%b, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%t, %ty, %tz) in (%sx = %c128, %sy = %c1, %sz = %c1) {
    // CHECK: .mlir:[[#@LINE+2]]:5: error: this writes {{[48]}} bytes at 0x{{.*}}, which is outside every allocation
    // CHECK: unregistered host memory
    memref.store %t, %out[%t] : memref<128xindex>
    gpu.terminator
  }
  %shown = vector.load %out[%c0] : memref<128xindex>, vector<2xindex>
  vector.print %shown : vector<2xindex>
  return
}
