// RUN: %check-on-both-vendors
// Each iteration of the blocks' loop adds 1, once.
// CHECK: ( 1, 1 )
func.func @main() {
  %c0 = arith.constant 0 : index
  %i1 = arith.constant 1 : i32
  %a = gpu.alloc host_shared () : memref<2xi32>
  %a_init = arith.constant dense<0> : vector<2xi32>
  vector.store %a_init, %a[%c0] : memref<2xi32>, vector<2xi32>
  %b = gpu.alloc host_shared () : memref<2x4xi32>
  %b_init = arith.constant dense<0> : vector<2x4xi32>
  vector.store %b_init, %b[%c0, %c0] : memref<2x4xi32>, vector<2x4xi32>
  scf.forall (%i) in (2) {
    %old = memref.atomic_rmw addi %i1, %a[%i] : (i32, memref<2xi32>) -> i32
    scf.forall (%j) in (4) {
      memref.store %i1, %b[%i, %j] : memref<2x4xi32>
    } {mapping = [#gpu.thread<x>]}
  } {mapping = [#gpu.block<x>]}
  %a_now = vector.load %a[%c0] : memref<2xi32>, vector<2xi32>
  vector.print %a_now : vector<2xi32>
  return
}
