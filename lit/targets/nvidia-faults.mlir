// Faults of LLVM's that only NVIDIA's code shows.
// RUN: gpu-opt %s --target=sm_90 --emit=asm | FileCheck %s

gpu.module @kernels {
  // CHECK-LABEL: .entry ordered(
  // CHECK: fence.acq_rel.sys
  // CHECK: atom.{{.*}}add
  // CHECK: fence.acq_rel.sys
  // CHECK-NOT: fence
  // CHECK: atom.{{.*}}max
  // CHECK-NOT: fence
  llvm.func @ordered(%p: !llvm.ptr, %x: i32) attributes {gpu.kernel} {
    %0 = llvm.atomicrmw add %p, %x acq_rel : !llvm.ptr, i32
    %1 = llvm.atomicrmw max %p, %0 monotonic : !llvm.ptr, i32
    llvm.store %1, %p : i32, !llvm.ptr
    llvm.return
  }

  // A set bit is -1, which is 0xBF80.
  // CHECK-LABEL: .entry signed_bit(
  // CHECK: selp.b16 {{.*}}, 0xBF80, 0x0000
  gpu.func @signed_bit(%x: i32, %y: i32, %out: memref<bf16>) kernel {
    %bit = arith.cmpi slt, %x, %y : i32
    %f = arith.sitofp %bit : i1 to bf16
    memref.store %f, %out[] : memref<bf16>
    gpu.return
  }

  // A product must name the layouts in which its factors were loaded.
  // CHECK-LABEL: .entry transposed(
  // CHECK: wmma.load.a.sync.aligned.row
  // CHECK: wmma.load.b.sync.aligned.col
  // CHECK: wmma.mma.sync.aligned.row.col
  gpu.func @transposed(%m: memref<16x16xf16>) kernel {
    %c0 = arith.constant 0 : index
    %a = gpu.subgroup_mma_load_matrix %m[%c0, %c0] {leadDimension = 16 : index} : memref<16x16xf16> -> !gpu.mma_matrix<16x16xf16, "AOp">
    %b = gpu.subgroup_mma_load_matrix %m[%c0, %c0] {leadDimension = 16 : index, transpose} : memref<16x16xf16> -> !gpu.mma_matrix<16x16xf16, "BOp">
    %c = gpu.subgroup_mma_load_matrix %m[%c0, %c0] {leadDimension = 16 : index} : memref<16x16xf16> -> !gpu.mma_matrix<16x16xf16, "COp">
    %d = gpu.subgroup_mma_compute %a, %b, %c : !gpu.mma_matrix<16x16xf16, "AOp">, !gpu.mma_matrix<16x16xf16, "BOp"> -> !gpu.mma_matrix<16x16xf16, "COp">
    gpu.subgroup_mma_store_matrix %d, %m[%c0, %c0] {leadDimension = 16 : index} : !gpu.mma_matrix<16x16xf16, "COp">, memref<16x16xf16>
    gpu.return
  }

  // Each lane that runs a shuffle must be in its member mask, so a width of 8 cannot give the mask 255.
  // CHECK-LABEL: .entry narrow(
  // CHECK-NOT: shfl.sync{{.*}}, 255;
  // CHECK: shfl.sync.bfly
  // CHECK-NOT: 255;
  // CHECK: ret;
  gpu.func @narrow(%buffer: memref<32xf32>) kernel {
    %t = gpu.thread_id x
    %c1 = arith.constant 1 : i32
    %c8 = arith.constant 8 : i32
    %x = memref.load %buffer[%t] : memref<32xf32>
    %y, %valid = gpu.shuffle xor %x, %c1, %c8 : f32
    memref.store %y, %buffer[%t] : memref<32xf32>
    gpu.return
  }
}
