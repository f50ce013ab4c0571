// 1 + 2^-15 has more digits than a tf32, and eight of it exceed 8 by 2^-12.
// RUN: %check-mend run --device=sim:sm_80 --gpu-kernel-outlining --convert-gpu-to-nvvm
// CHECK: 0.000244141
!left = !gpu.mma_matrix<16x8xf32, "AOp">
!right = !gpu.mma_matrix<8x16xf32, "BOp">
!sums = !gpu.mma_matrix<16x16xf32, "COp">

func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c32 = arith.constant 32 : index
  %factors = gpu.alloc host_shared () : memref<16x8xf32>
  %results = gpu.alloc host_shared () : memref<16x16xf32>
  %values = arith.constant dense<1.000030517578125> : vector<16x8xf32>
  vector.store %values, %factors[%c0, %c0] : memref<16x8xf32>, vector<16x8xf32>
  %ones = arith.constant dense<1.0> : vector<16x16xf32>
  vector.store %ones, %results[%c0, %c0] : memref<16x16xf32>, vector<16x16xf32>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c32, %sy = %c1, %sz = %c1) {
    %zero = arith.constant 0.0 : f32
    %left = gpu.subgroup_mma_load_matrix %factors[%c0, %c0] {leadDimension = 8 : index} : memref<16x8xf32> -> !left
    %right = gpu.subgroup_mma_load_matrix %results[%c0, %c0] {leadDimension = 16 : index} : memref<16x16xf32> -> !right
    %start = gpu.subgroup_mma_constant_matrix %zero : !sums
    %sums = gpu.subgroup_mma_compute %left, %right, %start : !left, !right -> !sums
    gpu.subgroup_mma_store_matrix %sums, %results[%c0, %c0] {leadDimension = 16 : index} : !sums, memref<16x16xf32>
    gpu.terminator
  }
  %sum = memref.load %results[%c1, %c1] : memref<16x16xf32>
  %eight = arith.constant 8.0 : f32
  %excess = arith.subf %sum, %eight : f32
  vector.print %excess : f32
  return
}
