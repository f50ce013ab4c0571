// RUN: %check-fault
// The offset is computed in 32 bits, and is still reported as the negative one that was meant.
// CHECK: error: out of bounds: this writes 4 bytes at offset -4 of allocation 1
// MENDED: 7
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %seven = arith.constant 7 : i32
  %x = gpu.alloc host_shared () : memref<64xi32>
  %shift = arith.constant 1 : index // breaks
  %shift = arith.constant 0 : index // mends
  %hidden = arith.muli %shift, %c1 : index
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1) threads(%tx, %ty, %tz) in (%sx = %c4, %sy = %c1, %sz = %c1) {
    %at = arith.subi %tx, %hidden : index
    memref.store %seven, %x[%at] : memref<64xi32>
    gpu.terminator
  }
  %first = memref.load %x[%c0] : memref<64xi32>
  vector.print %first : i32
  return
}
