// The same tiled product on every kind of matrix core. The sum is carried through a loop.
// RUN: gpu-opt %s --target=gfx908,gfx90a,gfx942,gfx950 --deny-warnings | %describe | FileCheck %s --check-prefix=MFMA
// RUN: gpu-opt %s --target=gfx1100,gfx1151,gfx1201 --deny-warnings | %describe | FileCheck %s --check-prefix=WMMA
// RUN: gpu-opt %s --target='#rocdl.target<chip = "gfx1100", flags = {wave64}>' --target='#rocdl.target<chip = "gfx1201", flags = {wave64}>' --emit=asm | FileCheck %s --check-prefix=WAVE64
// RUN: gpu-opt %s --target=sm_75,sm_90a --deny-warnings | %describe | FileCheck %s --check-prefix=NV
// RUN: not gpu-opt %s --target=gfx1030 2>&1 | FileCheck %s --check-prefix=NONE

// MFMA-COUNT-4: v_mfma_f32_16x16x16{{_?}}f16
// WMMA-COUNT-3: v_wmma_f32_16x16x16_f16
// WAVE64-COUNT-2: v_wmma_f32_16x16x16_f16
// NV: wmma.mma.sync.aligned.row.col.m16n16k16.f32.f32

!a = !gpu.mma_matrix<16x16xf16, "AOp">
!b = !gpu.mma_matrix<16x16xf16, "BOp">
!c = !gpu.mma_matrix<16x16xf32, "COp">

gpu.module @kernels {
  gpu.func @product(%a: memref<16x64xf16>, %b: memref<16x64xf16>, %c: memref<16x16xf32>) kernel {
    %c0 = arith.constant 0 : index
    %c16 = arith.constant 16 : index
    %c64 = arith.constant 64 : index
    %zero = arith.constant 0.0 : f32
    // NONE: [[#@LINE+1]]:14: error: gfx1030 has no matrix cores
    %start = gpu.subgroup_mma_constant_matrix %zero : !c
    %sum = scf.for %k = %c0 to %c64 step %c16 iter_args(%partial = %start) -> !c {
      %left = gpu.subgroup_mma_load_matrix %a[%c0, %k] {leadDimension = 64 : index} : memref<16x64xf16> -> !a
      %right = gpu.subgroup_mma_load_matrix %b[%c0, %k] {leadDimension = 64 : index, transpose} : memref<16x64xf16> -> !b
      %next = gpu.subgroup_mma_compute %left, %right, %partial {b_transpose} : !a, !b -> !c
      scf.yield %next : !c
    }
    %positive = gpu.subgroup_mma_elementwise maxf %sum, %start : (!c, !c) -> !c
    gpu.subgroup_mma_store_matrix %positive, %c[%c0, %c0] {leadDimension = 16 : index} : !c, memref<16x16xf32>
    gpu.return
  }
}
