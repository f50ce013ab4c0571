// A lane's part of an 8 x 16 matrix of bytes is one register.
// RUN: %check-mend --target=sm_80 --emit=asm
// CHECK: {{.*}}wmma.load.a.sync.aligned.row.m8n32k16{{.*}}
!A = !gpu.mma_matrix<8x16xsi8, "AOp">
!B = !gpu.mma_matrix<16x32xsi8, "BOp">
!C = !gpu.mma_matrix<8x32xi32, "COp">
gpu.module @kernels {
  gpu.func @k(%bytes: memref<32x32xi8>, %out: memref<8x32xi32>) kernel {
    %c0 = arith.constant 0 : index
    %a = gpu.subgroup_mma_load_matrix %bytes[%c0, %c0] {leadDimension = 32 : index} : memref<32x32xi8> -> !A
    %b = gpu.subgroup_mma_load_matrix %bytes[%c0, %c0] {leadDimension = 32 : index} : memref<32x32xi8> -> !B
    %c = gpu.subgroup_mma_load_matrix %out[%c0, %c0] {leadDimension = 32 : index} : memref<8x32xi32> -> !C
    %d = gpu.subgroup_mma_compute %a, %b, %c : !A, !B -> !C
    gpu.subgroup_mma_store_matrix %d, %out[%c0, %c0] {leadDimension = 32 : index} : !C, memref<8x32xi32>
    gpu.return
  }
}
