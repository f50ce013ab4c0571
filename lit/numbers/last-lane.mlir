// In a wave of 64, one lane is number 63.
// RUN: gpu-opt run %s --target=cpu:gfx942 | FileCheck %s --match-full-lines
// RUN: gpu-opt %s --target=gfx942 --emit=llvm | grep 'call.*mbcnt.lo' | not grep 'range(i32 0, 32)'
// CHECK: thread 63 is last
func.func @main() {
  %c1 = arith.constant 1 : index
  %c64 = arith.constant 64 : index
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c64, %sy = %c1, %sz = %c1) {
    %lane = gpu.lane_id
    %c63 = arith.constant 63 : index
    %is_last = arith.cmpi eq, %lane, %c63 : index
    scf.if %is_last {
      gpu.printf "thread %d is last\n", %tx : index
    }
    gpu.terminator
  }
  return
}
