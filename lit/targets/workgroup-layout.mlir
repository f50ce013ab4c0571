// Workgroup arrays are aligned for the widest instruction that may reach them, and dynamic memory is one extern array.
// The alignments are those of the PTX manual: 16 bytes for ldmatrix and vectors, 32 for wmma, 128 for tensor copies.
// RUN: gpu-opt %s --split-input-file --target=sm_90a --emit=asm | FileCheck %s

// CHECK-LABEL: .entry rows(
// CHECK: .shared .align 16 .b8 {{.*}}[512];
!Tile = memref<16x16xf16, 3>
gpu.module @ldmatrix {
  gpu.func @rows(%out: memref<4x2xf16>) workgroup(%tile: !Tile) kernel {
    %c0 = arith.constant 0 : index
    %row = gpu.thread_id x
    %v = memref.load %out[%row, %c0] : memref<4x2xf16>
    memref.store %v, %tile[%row, %c0] : !Tile
    %m = nvgpu.ldmatrix %tile[%row, %c0] {numTiles = 4 : i32, transpose = false} : !Tile -> vector<4x2xf16>
    vector.store %m, %out[%c0, %c0] : memref<4x2xf16>, vector<4x2xf16>
    gpu.return
  }
}

// -----

// CHECK-LABEL: .entry fragments(
// CHECK: .shared .align 32 .b8 {{.*}}[1024];
!Tile = memref<16x16xf32, 3>
!Fragment = !gpu.mma_matrix<16x16xf32, "COp">
gpu.module @wmma {
  gpu.func @fragments(%out: memref<16x16xf32>) workgroup(%tile: !Tile) kernel {
    %c0 = arith.constant 0 : index
    %m = gpu.subgroup_mma_load_matrix %out[%c0, %c0] {leadDimension = 16 : index} : memref<16x16xf32> -> !Fragment
    gpu.subgroup_mma_store_matrix %m, %tile[%c0, %c0] {leadDimension = 16 : index} : !Fragment, !Tile
    gpu.return
  }
}

// -----

// CHECK: .shared .align 128 .b8 {{.*}}[384];
// CHECK: cp.async.bulk.tensor
gpu.module @tma {
  llvm.mlir.global internal @tile() {addr_space = 3 : i32} : !llvm.array<96 x f32>
  llvm.func @tensor_copy(%map: !llvm.ptr, %at: i32) attributes {gpu.kernel} {
    %tile = llvm.mlir.addressof @tile : !llvm.ptr<3>
    nvvm.cp.async.bulk.tensor.global.shared.cta %map, %tile, box[%at] : !llvm.ptr, !llvm.ptr<3>
    llvm.return
  }
}

// -----

// CHECK: .extern .shared .align 16 .b8 [[DYNAMIC:.*]][];
// CHECK-NOT: .shared .align
// CHECK: .entry two_names(
// CHECK-NOT: .shared .align
// CHECK: ret;
gpu.module @dynamic {
  memref.global "private" @empty : memref<0xf32, 3>
  gpu.func @two_names(%x: f32, %i: index) kernel {
    %c0 = arith.constant 0 : index
    %bytes = gpu.dynamic_shared_memory : memref<?xi8, #gpu.address_space<workgroup>>
    %first = memref.view %bytes[%c0][] : memref<?xi8, #gpu.address_space<workgroup>> to memref<8xf32, #gpu.address_space<workgroup>>
    %second = memref.get_global @empty : memref<0xf32, 3>
    memref.store %x, %first[%c0] : memref<8xf32, #gpu.address_space<workgroup>>
    memref.store %x, %second[%i] : memref<0xf32, 3>
    gpu.return
  }
}
