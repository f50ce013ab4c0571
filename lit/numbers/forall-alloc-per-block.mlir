// RUN: %check-on-both-vendors
// The tile belongs to the outer iteration, so both inner loops share it.
// CHECK: ( 4, 3, 2, 1 )
func.func @main() {
  %c0 = arith.constant 0 : index
  %c3 = arith.constant 3 : index
  %a = gpu.alloc host_shared () : memref<4xi32>
  %a_init = arith.constant dense<[1, 2, 3, 4]> : vector<4xi32>
  vector.store %a_init, %a[%c0] : memref<4xi32>, vector<4xi32>
  %b = gpu.alloc host_shared () : memref<4xi32>
  %b_init = arith.constant dense<0> : vector<4xi32>
  vector.store %b_init, %b[%c0] : memref<4xi32>, vector<4xi32>
  scf.forall (%i) in (1) {
    %tile = memref.alloc() : memref<4xi32>
    scf.forall (%j) in (4) {
      %v = memref.load %a[%j] : memref<4xi32>
      memref.store %v, %tile[%j] : memref<4xi32>
    } {mapping = [#gpu.thread<x>]}
    scf.forall (%j) in (4) {
      %k = arith.subi %c3, %j : index
      %v = memref.load %tile[%k] : memref<4xi32>
      memref.store %v, %b[%j] : memref<4xi32>
    } {mapping = [#gpu.thread<x>]}
  } {mapping = [#gpu.block<x>]}
  %b_now = vector.load %b[%c0] : memref<4xi32>, vector<4xi32>
  vector.print %b_now : vector<4xi32>
  return
}
