// 9 + 8 - 1 and 14 + 12 - 1, which are no remainders.
// RUN: %check-mend run --device=sim:sm_80
// RUN: tr '\n' '\r' < %s | gpu-opt run --device=sim:sm_80 | FileCheck %s --match-full-lines
// CHECK: ( 16, 25 )
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %threads = arith.constant 2 : index
  %xs = gpu.alloc host_shared () : memref<2xindex>
  %x_values = arith.constant dense<[9, 14]> : vector<2xindex>
  vector.store %x_values, %xs[%c0] : memref<2xindex>, vector<2xindex>
  %results = gpu.alloc host_shared () : memref<2xindex>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %threads, %sy = %c1, %sz = %c1) {
    %x = memref.load %xs[%tx] : memref<2xindex>
    %result = affine.apply affine_map<(d0) -> (d0 + ((d0 floordiv 4) * 4 - 1))>(%x)
    memref.store %result, %results[%tx] : memref<2xindex>
    gpu.terminator
  }
  %all = vector.load %results[%c0] : memref<2xindex>, vector<2xindex>
  vector.print %all : vector<2xindex>
  return
}
