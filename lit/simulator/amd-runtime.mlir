// Printing, the heap and the block's size go through hidden arguments, which each code object version places anew.
// RUN: for version in 5 6; do for chip in gfx90a gfx1030 gfx1201; do \
// RUN:   not gpu-opt run %s --device=sim:$chip --code-object-version=$version 2>&1 | FileCheck %s || exit 1; done; done
// RUN: not gpu-opt run %s --device=sim:gfx1151 --subgroup-size=64 -O0 2>&1 | FileCheck %s
// RUN: sed '/ heap$/s/.*//' %s | not gpu-opt run --device=sim:gfx942 --code-object-version=4 2>&1 | FileCheck %s

// CHECK: block 0 of 2, thread 0 of 2: 2.50, and a format that is longer than the seven words of one packet
// CHECK-NEXT: block 0 of 2, thread 1 of 2:
// CHECK-NEXT: block 1 of 2, thread 0 of 2:
// CHECK-NEXT: block 1 of 2, thread 1 of 2:
// CHECK-NEXT: assertion failed: the last thread
func.func @main() {
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  gpu.launch blocks(%b, %by, %bz) in (%gx = %c2, %gy = %c1, %gz = %c1)
             threads(%t, %ty, %tz) in (%sx = %c2, %sy = %c1, %sz = %c1) {
    %number = arith.constant 2.5 : f32
    %size = arith.addi %t, %c1 : index
    %cells = memref.alloc(%size) : memref<?xf32> // heap
    memref.store %number, %cells[%t] : memref<?xf32> // heap
    gpu.printf "block %d of %d, thread %d of %d: %.2f, and a format that is longer than the seven words of one packet\n",
      %b, %gx, %t, %sx, %number : index, index, index, index, f32
    %kept = memref.load %cells[%t] : memref<?xf32> // heap
    %is_kept = arith.cmpf oeq, %kept, %number : f32 // heap
    cf.assert %is_kept, "the heap has lost it" // heap
    memref.dealloc %cells : memref<?xf32> // heap
    %sum = arith.addi %b, %t : index
    %is_early = arith.cmpi ult, %sum, %c2 : index
    // CHECK-NEXT: :[[#@LINE+2]]:5: error: the kernel has trapped
    // CHECK: thread [1, 0, 0] of block [1, 0, 0]
    cf.assert %is_early, "the last thread"
    gpu.terminator
  }
  return
}
