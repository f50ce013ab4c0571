// Each block adds to one counter, without an atomic operation.
// RUN: %check-fault
// MENDED: 8
func.func @main() {
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  %counter = gpu.alloc host_shared () : memref<i32>
  %zero = arith.constant 0 : i32
  memref.store %zero, %counter[] : memref<i32>
  gpu.launch blocks(%b, %by, %bz) in (%gx = %c8, %gy = %c1, %gz = %c1)
             threads(%t, %ty, %tz) in (%sx = %c1, %sy = %c1, %sz = %c1) {
    %one = arith.constant 1 : i32
    // CHECK: error: data race: this {{reads|writes}} offset 0 of allocation 1
    %old = memref.load %counter[] : memref<i32> // breaks
    %new = arith.addi %old, %one : i32 // breaks
    memref.store %new, %counter[] : memref<i32> // breaks
    %old = memref.atomic_rmw addi %one, %counter[] : (i32, memref<i32>) -> i32 // mends
    gpu.terminator
  }
  %sum = memref.load %counter[] : memref<i32>
  vector.print %sum : i32
  return
}
