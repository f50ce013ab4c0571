// RUN: gpu-opt %s --gpu-mma-elementwise-to-nvvm=chip=sm_80 | FileCheck %s --check-prefixes=FLOAT,INTEGER
// RUN: gpu-opt %s --target=sm_80 | %describe | FileCheck %s --check-prefix=PTX
// RUN: gpu-opt %s --gpu-mma-to-rocdl=chip=gfx1100 | FileCheck %s --check-prefixes=GUARD,FLOAT
// RUN: gpu-opt %s --target=gfx942,gfx1100,gfx1201 | %describe | FileCheck %s --check-prefix=AMD
// PTX: wmma.store.d.sync.aligned.row.m16n16k16{{.*}}.f32
// PTX: wmma.store.d.sync.aligned.row.m16n16k16{{.*}}.s32
// AMD: floats.kd

!half = !gpu.mma_matrix<16x16xf16, "COp">
!float = !gpu.mma_matrix<16x16xf32, "COp">
!integer = !gpu.mma_matrix<16x16xi32, "COp">

gpu.module @floats {
  // A launch that cannot fill its waves stops.
  // GUARD: arith.remui {{.*}}, %c32_i32
  // GUARD: llvm.intr.trap
  gpu.func @floats(%in: memref<16x16xf16>, %out: memref<16x16xf32>, %i: index) kernel {
    %x = gpu.subgroup_mma_load_matrix %in[%i, %i] {leadDimension = 16 : index} : memref<16x16xf16> -> !half
    // FLOAT: arith.addf {{.*}} : vector<8xf16>
    // FLOAT: arith.mulf
    // FLOAT: arith.subf
    // FLOAT: arith.divf
    // FLOAT: arith.maximumf
    // FLOAT: arith.minimumf
    // FLOAT: arith.negf
    // FLOAT: arith.extf {{.*}} : vector<8xf16> to vector<8xf32>
    %0 = gpu.subgroup_mma_elementwise addf %x, %x : (!half, !half) -> !half
    %1 = gpu.subgroup_mma_elementwise mulf %0, %x : (!half, !half) -> !half
    %2 = gpu.subgroup_mma_elementwise subf %1, %x : (!half, !half) -> !half
    %3 = gpu.subgroup_mma_elementwise divf %2, %x : (!half, !half) -> !half
    %4 = gpu.subgroup_mma_elementwise maxf %3, %x : (!half, !half) -> !half
    %5 = gpu.subgroup_mma_elementwise minf %4, %0 : (!half, !half) -> !half
    %6 = gpu.subgroup_mma_elementwise negatef %5 : (!half) -> !half
    %7 = gpu.subgroup_mma_elementwise extf %6 : (!half) -> !float
    gpu.subgroup_mma_store_matrix %7, %out[%i, %i] {leadDimension = 16 : index} : !float, memref<16x16xf32>
    gpu.return
  }
}

gpu.module @integers {
  gpu.func @integers(%m: memref<16x16xi32>, %i: index) kernel {
    %x = gpu.subgroup_mma_load_matrix %m[%i, %i] {leadDimension = 16 : index} : memref<16x16xi32> -> !integer
    // INTEGER: arith.addi {{.*}} : vector<8xi32>
    // INTEGER: arith.muli
    // INTEGER: arith.subi
    // INTEGER: arith.divsi
    // INTEGER: arith.divui
    // INTEGER: arith.subi %cst
    %0 = gpu.subgroup_mma_elementwise addi %x, %x : (!integer, !integer) -> !integer
    %1 = gpu.subgroup_mma_elementwise muli %0, %x : (!integer, !integer) -> !integer
    %2 = gpu.subgroup_mma_elementwise subi %1, %x : (!integer, !integer) -> !integer
    %3 = gpu.subgroup_mma_elementwise divs %2, %x : (!integer, !integer) -> !integer
    %4 = gpu.subgroup_mma_elementwise divu %3, %x : (!integer, !integer) -> !integer
    %5 = gpu.subgroup_mma_elementwise negates %4 : (!integer) -> !integer
    gpu.subgroup_mma_store_matrix %5, %m[%i, %i] {leadDimension = 16 : index} : !integer, memref<16x16xi32>
    gpu.return
  }
}
