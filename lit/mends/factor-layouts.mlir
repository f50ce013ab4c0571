// The second factor is loaded by columns, and the product must say so.
// RUN: %check-mend --target=sm_80 --emit=asm
// CHECK: {{.*}}wmma.mma.sync.aligned.row.col{{.*}}
!A = !gpu.mma_matrix<16x16xf16, "AOp">
!B = !gpu.mma_matrix<16x16xf16, "BOp">
!C = !gpu.mma_matrix<16x16xf16, "COp">
gpu.module @kernels {
  gpu.func @k(%m: memref<16x16xf16>) kernel {
    %c0 = arith.constant 0 : index
    %a = gpu.subgroup_mma_load_matrix %m[%c0, %c0] {leadDimension = 16 : index} : memref<16x16xf16> -> !A
    %b = gpu.subgroup_mma_load_matrix %m[%c0, %c0] {leadDimension = 16 : index, transpose} : memref<16x16xf16> -> !B
    %c = gpu.subgroup_mma_load_matrix %m[%c0, %c0] {leadDimension = 16 : index} : memref<16x16xf16> -> !C
    %d = gpu.subgroup_mma_compute %a, %b, %c : !A, !B -> !C
    gpu.subgroup_mma_store_matrix %d, %m[%c0, %c0] {leadDimension = 16 : index} : !C, memref<16x16xf16>
    gpu.return
  }
}
