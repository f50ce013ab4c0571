// The last thread writes one element past the end.
// RUN: %check-fault
// MENDED: ( 126, 127 )
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c126 = arith.constant 126 : index
  %c128 = arith.constant 128 : index
  %out = gpu.alloc host_shared () : memref<128xindex>
  gpu.launch blocks(%b, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%t, %ty, %tz) in (%sx = %c128, %sy = %c1, %sz = %c1) {
    %i = arith.addi %t, %c1 : index // breaks
    %i = arith.addi %t, %c0 : index // mends
    // CHECK: .mlir:[[#@LINE+3]]:5: error: out of bounds: this writes {{[48]}} bytes at offset 1024 of allocation 1 (1024 bytes
    // CHECK: memref.store %t, %out[%i]
    // CHECK: in kernel `main_kernel`, thread [127, 0, 0] of block [0, 0, 0]
    memref.store %t, %out[%i] : memref<128xindex>
    gpu.terminator
  }
  %shown = vector.load %out[%c126] : memref<128xindex>, vector<2xindex>
  vector.print %shown : vector<2xindex>
  return
}
