// Every kind and type compiles on every generation.
// RUN: %python %inputs/subgroup_kernel.py > %t.mlir
// RUN: gpu-opt %t.mlir --target=gfx803,gfx942,gfx1030,gfx1201,gfx1250,sm_75,sm_90a --target='#rocdl.target<chip = "gfx1100", flags = {wave64}>' \
// RUN:   | %describe | FileCheck %s --check-prefix=ALL
// ALL: gpu.binary
// RUN: not gpu-opt %t.mlir --target='#rocdl.target<chip = "gfx1030", flags = {wave64}>' 2>&1 | FileCheck %s --check-prefix=HALVES
// HALVES: error: gfx1030 cannot exchange values between the halves of a 64-lane wave

// RUN: gpu-opt %s --gpu-prepare-subgroup-ops=subgroup-size=64 --gpu-subgroup-to-rocdl=chip=gfx942 --canonicalize | FileCheck %s --check-prefix=CDNA
// RUN: gpu-opt %s -p 'builtin.module(gpu.module(gpu-subgroup-to-rocdl{chip=gfx1100}))' | FileCheck %s --check-prefix=RDNA
// RUN: gpu-opt %s --gpu-subgroup-to-nvvm=chip=sm_80 | FileCheck %s --check-prefixes=NV,REDUX
// RUN: gpu-opt %s --gpu-subgroup-to-nvvm=chip=sm_75 | FileCheck %s --check-prefix=NV --implicit-check-not=redux

gpu.module @kernels {
  // CDNA-LABEL: @size
  // CDNA: arith.constant 64 : index
  gpu.func @size(%out: memref<index>) kernel {
    %size = gpu.subgroup_size : index
    memref.store %size, %out[] : memref<index>
    gpu.return
  }

  // Lanes that are not active take part with the identity, which for a signed minimum is the largest number.
  // CDNA-LABEL: @minimum
  // CDNA: %[[LARGEST:.*]] = arith.constant 2147483647 : i32
  // CDNA: "llvm.amdgcn.set.inactive"(%arg0, %[[LARGEST]])
  // CDNA-COUNT-6: "llvm.amdgcn.update.dpp"
  // CDNA: "llvm.amdgcn.readlane"({{.*}}, %c63_i32)
  // CDNA: "llvm.amdgcn.strict.wwm"
  // RDNA-LABEL: @minimum
  // RDNA-COUNT-4: "llvm.amdgcn.update.dpp"
  // RDNA: "llvm.amdgcn.permlanex16"
  // RDNA-NOT: readlane
  // RDNA: "llvm.amdgcn.strict.wwm"
  // NV-LABEL: @minimum
  // REDUX: "llvm.nvvm.redux.sync.min"
  gpu.func @minimum(%x: i32, %out: memref<i32>) kernel {
    %least = gpu.subgroup_reduce minsi %x : (i32) -> i32
    memref.store %least, %out[] : memref<i32>
    gpu.return
  }

  // Whole warps need only the butterfly.
  // CDNA-LABEL: @product
  // CDNA: arith.constant 1065353216 : i32
  // NV-LABEL: @product
  // NV-NOT: ballot
  // NV-COUNT-5: "llvm.nvvm.shfl.sync.bfly.i32"
  // NV-NOT: shfl
  gpu.func @product(%x: f32, %out: memref<f32>) kernel attributes {known_block_size = array<i32: 64, 1, 1>} {
    %product = gpu.subgroup_reduce mul %x uniform : (f32) -> f32
    memref.store %product, %out[] : memref<f32>
    gpu.return
  }

  // NV-LABEL: @divergent
  // NV: "llvm.nvvm.activemask"
  // NV-COUNT-2: "llvm.nvvm.shfl.sync.bfly.i32"
  // NV: } else {
  // NV-COUNT-2: "llvm.nvvm.shfl.sync.idx.i32"
  gpu.func @divergent(%x: f32, %some: i1, %out: memref<f32>) kernel {
    scf.if %some {
      %sum = gpu.subgroup_reduce add %x cluster(size = 4, stride = 2) : (f32) -> f32
      memref.store %sum, %out[] : memref<f32>
    }
    gpu.return
  }
}
