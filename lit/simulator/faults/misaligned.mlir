// A word is updated at an odd address.
// RUN: %check-fault
// MENDED: 64
func.func @main() {
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c4 = arith.constant 4 : index
  %c64 = arith.constant 64 : index
  %bytes = gpu.alloc host_shared () : memref<16xi8>
  %word = memref.view %bytes[%c2][] : memref<16xi8> to memref<i32> // breaks
  %word = memref.view %bytes[%c4][] : memref<16xi8> to memref<i32> // mends
  %zero = arith.constant 0 : i32
  memref.store %zero, %word[] : memref<i32>
  gpu.launch blocks(%b, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%t, %ty, %tz) in (%sx = %c64, %sy = %c1, %sz = %c1) {
    %one = arith.constant 1 : i32
    // CHECK: .mlir:[[#@LINE+1]]:{{.*}} error: misaligned: this needs a multiple of 4 bytes, and has offset 2 of allocation 1
    %old = memref.atomic_rmw addi %one, %word[] : (i32, memref<i32>) -> i32
    gpu.terminator
  }
  %sum = memref.load %word[] : memref<i32>
  vector.print %sum : i32
  return
}
