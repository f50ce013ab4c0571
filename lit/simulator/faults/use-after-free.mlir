// The kernel writes to a buffer that has been freed.
// RUN: %check-fault
// MENDED: ( 0, 1 )
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c128 = arith.constant 128 : index
  %out = gpu.alloc host_shared () : memref<128xindex>
  %scratch = gpu.alloc () : memref<128xindex>
  gpu.dealloc %scratch : memref<128xindex> // breaks
  gpu.launch blocks(%b, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%t, %ty, %tz) in (%sx = %c128, %sy = %c1, %sz = %c1) {
    // CHECK: .mlir:[[#@LINE+1]]:5: error: use after free: this writes {{[48]}} bytes at offset 0 of allocation 2
    memref.store %t, %scratch[%t] : memref<128xindex>
    memref.store %t, %out[%t] : memref<128xindex>
    gpu.terminator
  }
  %shown = vector.load %out[%c0] : memref<128xindex>, vector<2xindex>
  vector.print %shown : vector<2xindex>
  return
}
