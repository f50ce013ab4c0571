// The calls leave 5 in the first cell. With the loops fused, the second would copy it while it is still 2.
// RUN: %check-mend run --device=cpu --affine-loop-fusion
// CHECK: {{.*}}fused-calls.mlir:[[#@LINE+22]]:5: error: `affine-loop-fusion` would move accesses {{.*}}
//
// RUN: gpu-opt run %s --device=cpu --inline --affine-loop-fusion | FileCheck %s --check-prefix=INLINED
// INLINED: ( 5, 1, 1, 1 )
memref.global "private" @cells : memref<4xi32> = dense<0>
memref.global "private" @copies : memref<4xi32> = dense<0>

func.func private @raise_first(%cells: memref<4xi32>) {
  %one = arith.constant 1 : i32
  %old = affine.load %cells[0] : memref<4xi32>
  %new = arith.addi %old, %one : i32
  affine.store %new, %cells[0] : memref<4xi32>
  return
}

func.func @main() {
  %c0 = arith.constant 0 : index
  %one = arith.constant 1 : i32
  %cells = memref.get_global @cells : memref<4xi32>
  %copies = memref.get_global @copies : memref<4xi32>
  affine.for %i = 0 to 4 {
    affine.store %one, %cells[%i] : memref<4xi32>
    func.call @raise_first(%cells) : (memref<4xi32>) -> ()
  }
  affine.for %i = 0 to 4 {
    %cell = affine.load %cells[%i] : memref<4xi32>
    affine.store %cell, %copies[%i] : memref<4xi32>
  }
  %all = vector.load %copies[%c0] : memref<4xi32>, vector<4xi32>
  vector.print %all : vector<4xi32>
  return
}
