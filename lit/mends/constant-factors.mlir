// Each element of the product is the sum of eight times 2 * 3.
// RUN: %check-mend run --device=sim:sm_80 --allow-tf32
// CHECK: 48
!A = !gpu.mma_matrix<16x8xf32, "AOp">
!B = !gpu.mma_matrix<8x16xf32, "BOp">
!C = !gpu.mma_matrix<16x16xf32, "COp">
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %threads = arith.constant 32 : index
  %results = gpu.alloc host_shared () : memref<16x16xf32>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %threads, %sy = %c1, %sz = %c1) {
    %zero = arith.constant 0.0 : f32
    %two = arith.constant 2.0 : f32
    %three = arith.constant 3.0 : f32
    %a = gpu.subgroup_mma_constant_matrix %two : !A
    %b = gpu.subgroup_mma_constant_matrix %three : !B
    %c = gpu.subgroup_mma_constant_matrix %zero : !C
    %d = gpu.subgroup_mma_compute %a, %b, %c : !A, !B -> !C
    gpu.subgroup_mma_store_matrix %d, %results[%c0, %c0] {leadDimension = 16 : index} : !C, memref<16x16xf32>
    gpu.terminator
  }
  %first = memref.load %results[%c0, %c0] : memref<16x16xf32>
  vector.print %first : f32
  return
}
