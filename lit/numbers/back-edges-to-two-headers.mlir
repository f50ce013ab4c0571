// RUN: for level in 0 1 2 3; do for chip in sm_80 gfx942 gfx1100; do \
// RUN:   gpu-opt run %s --device=sim:$chip -O$level | FileCheck %s --match-full-lines || exit 1; done; done
// The shape of LLVM's report 210695. One block goes back to either of two headers, and `last` changes only on the way
// to the outer one. In each of five turns a thread adds `last` to ten times its total, and bit n of its number decides
// whether `last` then becomes n + 1.
// CHECK: ( 0, 1111, 222, 1222, 33, 1133, 233, 1233 )
func.func @walk(%bits: i32, %turns: i32) -> i32 {
  %0 = arith.constant 0 : i32
  %1 = arith.constant 1 : i32
  %10 = arith.constant 10 : i32
  cf.br ^outer(%0, %0, %0 : i32, i32, i32)
^outer(%last: i32, %first_turn: i32, %first_total: i32):
  cf.br ^inner(%first_turn, %first_total : i32, i32)
^inner(%turn: i32, %total: i32):
  %goes_on = arith.cmpi slt, %turn, %turns : i32
  cf.cond_br %goes_on, ^latch, ^end
^latch:
  %next = arith.addi %turn, %1 : i32
  %tens = arith.muli %total, %10 : i32
  %more = arith.addi %tens, %last : i32
  %rest = arith.shrui %bits, %turn : i32
  %updates = arith.trunci %rest : i32 to i1
  cf.cond_br %updates, ^outer(%next, %next, %more : i32, i32, i32), ^inner(%next, %more : i32, i32)
^end:
  return %total : i32
}

func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  %totals = gpu.alloc host_shared () : memref<8xi32>
  %fives = arith.constant dense<5> : vector<8xi32>
  vector.store %fives, %totals[%c0] : memref<8xi32>, vector<8xi32>
  %turns = memref.load %totals[%c0] : memref<8xi32>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c8, %sy = %c1, %sz = %c1) {
    %bits = arith.index_cast %tx : index to i32
    %total = func.call @walk(%bits, %turns) : (i32, i32) -> i32
    memref.store %total, %totals[%tx] : memref<8xi32>
    gpu.terminator
  }
  %all = vector.load %totals[%c0] : memref<8xi32>, vector<8xi32>
  vector.print %all : vector<8xi32>
  return
}
