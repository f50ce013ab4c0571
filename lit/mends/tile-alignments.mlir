// `wmma.store` needs a matrix that starts on 32 bytes.
// RUN: %check-mend --target=sm_80 --emit=asm
// CHECK: {{.*}}.shared .align 32 .b8 {{.*}}[1024];
!Tile = memref<16x16xf32, 3>
!C = !gpu.mma_matrix<16x16xf32, "COp">
gpu.module @kernels {
  gpu.func @k(%in: memref<16x16xf32>) workgroup(%tile: !Tile) kernel {
    %c0 = arith.constant 0 : index
    %matrix = gpu.subgroup_mma_load_matrix %in[%c0, %c0] {leadDimension = 16 : index} : memref<16x16xf32> -> !C
    gpu.subgroup_mma_store_matrix %matrix, %tile[%c0, %c0] {leadDimension = 16 : index} : !C, !Tile
    gpu.return
  }
}
