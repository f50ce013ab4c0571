// RUN: gpu-opt %s --gpu-lower-buffers | FileCheck %s --check-prefix=BUFFERS
// RUN: gpu-opt %s --gpu-map-memory-spaces=to=host | FileCheck %s --check-prefix=HOST
// RUN: gpu-opt %s --gpu-map-memory-spaces=to=gpu | FileCheck %s --check-prefix=GPU
// RUN: gpu-opt %s --llvm-place-allocas=address-space=5 2>%t.err | FileCheck %s --check-prefix=ALLOCAS
// RUN: FileCheck %s --check-prefix=WARNING < %t.err
// RUN: gpu-opt %s --target=gfx942,sm_80 | %describe | FileCheck %s --check-prefix=SIZES
// SIZES: .group_segment_fixed_size: 32
// SIZES: SHARED:{{[1-9]}}

gpu.module @kernels {
  // BUFFERS: memref.global "private" @[[TILE:.*]] : memref<8xf32, #gpu.address_space<workgroup>> = uninitialized {alignment = 32 : i64}
  // BUFFERS: gpu.func @buffers
  // BUFFERS-NEXT: memref.alloca() : memref<8xf32, 5>
  // BUFFERS: memref.get_global @[[TILE]]
  // BUFFERS: scf.for
  // BUFFERS: scf.for
  // BUFFERS-NEXT: memref.load
  // BUFFERS-NEXT: memref.store
  // BUFFERS-NOT: dealloc
  // HOST: memref.alloc() {{.*}} : memref<8xf32>
  // GPU: memref.alloc() : memref<8xf32, #gpu.address_space<private>>
  gpu.func @buffers(%m: memref<8xf32>, %n: index) kernel {
    %one = arith.constant 1 : index
    %tile = memref.alloc() {alignment = 32} : memref<8xf32, #gpu.address_space<workgroup>>
    scf.for %i = %one to %n step %one {
      %own = memref.alloc() : memref<8xf32, 5>
      memref.copy %tile, %own : memref<8xf32, #gpu.address_space<workgroup>> to memref<8xf32, 5>
      memref.copy %m, %tile : memref<8xf32> to memref<8xf32, #gpu.address_space<workgroup>>
      gpu.barrier
      memref.copy %own, %m : memref<8xf32, 5> to memref<8xf32>
      memref.dealloc %own : memref<8xf32, 5>
    }
    memref.dealloc %tile : memref<8xf32, #gpu.address_space<workgroup>>
    gpu.return
  }

  // ALLOCAS: llvm.mlir.global internal @[[STATIC:.*]]() {addr_space = 3 : i32, alignment = 16 : i64} : !llvm.array<4 x f32>
  // ALLOCAS: llvm.mlir.global external @[[DYNAMIC:.*]]() {{.*}} : !llvm.array<0 x i8>
  // ALLOCAS: %[[OWN:.*]] = llvm.alloca {{.*}} x f32 : (i64) -> !llvm.ptr<5>
  // ALLOCAS-NEXT: llvm.addrspacecast %[[OWN]] : !llvm.ptr<5> to !llvm.ptr
  // ALLOCAS-NEXT: llvm.mlir.addressof @[[STATIC]]
  // ALLOCAS: llvm.mlir.addressof @[[DYNAMIC]]
  llvm.func @allocas(%n: i64) attributes {gpu.kernel} {
    %four = llvm.mlir.constant(4 : i64) : i64
    %own = llvm.alloca %four x f32 : (i64) -> !llvm.ptr
    %static = llvm.alloca %four x f32 : (i64) -> !llvm.ptr<3>
    // WARNING: [[#@LINE+1]]:16: warning: this alloca takes the launch's dynamic shared memory
    %dynamic = llvm.alloca %n x f32 : (i64) -> !llvm.ptr<3>
    llvm.store %n, %dynamic : i64, !llvm.ptr<3>
    llvm.return
  }
}
