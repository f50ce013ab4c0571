// A kernel's second build leaves no trace in memory, in what is printed or in the counts, and gives up waiting for the host.
// RUN: for chip in sm_80 gfx942; do gpu-opt run %s --device=sim:$chip --stats=%t.json | FileCheck %s --match-full-lines || exit; done
// RUN: grep '"launches": 2' %t.json
// CHECK:      adding
// CHECK-NEXT: 6
// CHECK-NEXT: 9

// Only the check `source` makes one, and no object that is built to ship has one.
// RUN: sed '/ mends$/d' %S/faults/unwritten-accumulator.mlir | gpu-opt run --device=sim:sm_80 --sim-checks=races,unwritten
// RUN: gpu-opt %s --target=sm_80 -g --emit=asm | not grep checking_build

func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %five = arith.constant 5 : i32
  %counter = gpu.alloc host_shared () : memref<i32>
  memref.store %five, %counter[] : memref<i32>
  gpu.launch blocks(%b, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%t, %ty, %tz) in (%sx = %c1, %sy = %c1, %sz = %c1) {
    %own = memref.alloca() : memref<i32>
    %old = memref.load %counter[] : memref<i32>
    memref.store %old, %own[] : memref<i32>
    gpu.printf "adding\n"
    %again = memref.load %own[] : memref<i32>
    %new = arith.addi %again, %one : i32
    memref.store %new, %counter[] : memref<i32>
    gpu.terminator
  }
  %count = memref.load %counter[] : memref<i32>
  vector.print %count : i32

  // This kernel says that it has started, and then waits for the host's answer.
  %flags = gpu.alloc host_shared () : memref<2xi32>
  memref.store %zero, %flags[%c0] : memref<2xi32>
  memref.store %zero, %flags[%c1] : memref<2xi32>
  %start = gpu.wait async
  %running = gpu.launch async [%start] blocks(%b, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%t, %ty, %tz) in (%sx = %c1, %sy = %c1, %sz = %c1) {
    %own = memref.alloca() : memref<i32>
    memref.atomic_rmw addi %one, %flags[%c0] : (i32, memref<2xi32>) -> i32
    scf.while : () -> () {
      %answer = memref.atomic_rmw addi %zero, %flags[%c1] : (i32, memref<2xi32>) -> i32
      memref.store %answer, %own[] : memref<i32>
      %is_missing = arith.cmpi eq, %answer, %zero : i32
      scf.condition(%is_missing)
    } do {
      scf.yield
    }
    %answer = memref.load %own[] : memref<i32>
    memref.store %answer, %counter[] : memref<i32>
    gpu.terminator
  }
  scf.while : () -> () {
    %started = memref.atomic_rmw addi %zero, %flags[%c0] : (i32, memref<2xi32>) -> i32
    %is_missing = arith.cmpi eq, %started, %zero : i32
    scf.condition(%is_missing)
  } do {
    scf.yield
  }
  %nine = arith.constant 9 : i32
  memref.atomic_rmw assign %nine, %flags[%c1] : (i32, memref<2xi32>) -> i32
  gpu.wait [%running]
  %answer = memref.load %counter[] : memref<i32>
  vector.print %answer : i32
  return
}
