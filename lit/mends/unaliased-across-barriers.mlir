// Buffers that do not overlap may still be how threads talk. With LLVM's `noalias` on `%x`, the second load would take
// the value of the first.
// RUN: %check-mend run --device=sim:sm_80 --assume=noalias
// RUN: for chip in sm_80 gfx942 gfx1100; do gpu-opt run %s --device=sim:$chip --assume=noalias | FileCheck %s --match-full-lines || exit 1; done
// RUN: gpu-opt %s --gpu-kernel-outlining | sed '/gpu.func/s/memref<128xi32>/& {llvm.noalias}/' | gpu-opt run --device=sim:sm_80 | FileCheck %s --match-full-lines
// CHECK: 11
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c127 = arith.constant 127 : index
  %c128 = arith.constant 128 : index
  %one = arith.constant 1 : i32
  %ten = arith.constant 10 : i32
  %x = gpu.alloc host_shared () : memref<128xi32>
  %out = gpu.alloc host_shared () : memref<128xi32>
  linalg.fill ins(%one : i32) outs(%x : memref<128xi32>)
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1) threads(%tx, %ty, %tz) in (%sx = %c128, %sy = %c1, %sz = %c1) {
    %mine = memref.load %x[%c0] : memref<128xi32>
    gpu.barrier
    %is_last = arith.cmpi eq, %tx, %c127 : index
    scf.if %is_last {
      memref.store %ten, %x[%c0] : memref<128xi32>
    }
    gpu.barrier
    %theirs = memref.load %x[%c0] : memref<128xi32>
    %sum = arith.addi %mine, %theirs : i32
    memref.store %sum, %out[%tx] : memref<128xi32>
    gpu.terminator
  }
  %result = memref.load %out[%c0] : memref<128xi32>
  vector.print %result : i32
  return
}
