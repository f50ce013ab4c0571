// RUN: %check-on-both-vendors
// Each of the two blocks adds its row's three columns once.
// CHECK: ( 3, 3 )
func.func @add_columns(%sums: memref<2xi32>, %row: index) {
  scf.forall (%column) in (3) {
    %term = arith.index_cast %column : index to i32
    %before = memref.atomic_rmw addi %term, %sums[%row] : (i32, memref<2xi32>) -> i32
  } {mapping = [#gpu.thread<x>]}
  return
}

func.func @main() {
  %c0 = arith.constant 0 : index
  %sums = gpu.alloc host_shared () : memref<2xi32>
  %zeros = arith.constant dense<0> : vector<2xi32>
  vector.store %zeros, %sums[%c0] : memref<2xi32>, vector<2xi32>
  scf.forall (%row) in (2) {
    func.call @add_columns(%sums, %row) : (memref<2xi32>, index) -> ()
  } {mapping = [#gpu.block<x>]}
  %all = vector.load %sums[%c0] : memref<2xi32>, vector<2xi32>
  vector.print %all : vector<2xi32>
  return
}
