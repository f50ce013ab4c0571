// The loops double the first row's six cells from the second on, whichever dimensions become vectors.
// RUN: %check-mend run --device=cpu --affine-super-vectorize=virtual-vector-size=4
// RUN: %check-mend run --device=cpu --affine-super-vectorize=virtual-vector-size=2,4
// CHECK: ( ( 1, 2, 2, 2, 2, 2, 2, 1 ), ( 1, 1, 1, 1, 1, 1, 1, 1 ) )
memref.global "private" @cells : memref<2x8xi32> = dense<1>

func.func private @double(%cells: memref<2x8xi32>, %count: index) {
  affine.for %i = 0 to 1 {
    affine.for %j = 0 to %count {
      %old = affine.load %cells[%i, %j + 1] : memref<2x8xi32>
      %new = arith.addi %old, %old : i32
      affine.store %new, %cells[%i, %j + 1] : memref<2x8xi32>
    }
  }
  return
}

func.func @main() {
  %c0 = arith.constant 0 : index
  %c6 = arith.constant 6 : index
  %cells = memref.get_global @cells : memref<2x8xi32>
  call @double(%cells, %c6) : (memref<2x8xi32>, index) -> ()
  %all = vector.load %cells[%c0, %c0] : memref<2x8xi32>, vector<2x8xi32>
  vector.print %all : vector<2x8xi32>
  return
}
