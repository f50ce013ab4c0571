// The four threads share four iterations.
// RUN: %check-mend run --device=sim:sm_80 --convert-scf-to-cf
// CHECK: 4
func.func @main() {
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %zero = arith.constant 0 : i32
  %count = gpu.alloc host_shared () : memref<i32>
  memref.store %zero, %count[] : memref<i32>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c4, %sy = %c1, %sz = %c1) {
    scf.forall (%i) in (4) {
      %one = arith.constant 1 : i32
      %before = memref.atomic_rmw addi %one, %count[] : (i32, memref<i32>) -> i32
    } {mapping = [#gpu.thread<x>]}
    gpu.terminator
  }
  %total = memref.load %count[] : memref<i32>
  vector.print %total : i32
  return
}
