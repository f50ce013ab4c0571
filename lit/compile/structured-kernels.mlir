// What front ends leave in kernels, for both vendors and both wave sizes, with no pass named.
// RUN: gpu-opt %s --target=gfx942,gfx1100,sm_80 --deny-warnings -o %t && %describe < %t | FileCheck %s
// RUN: mlir-translate --mlir-to-llvmir %t -o /dev/null
// RUN: gpu-opt %s --target=gfx1201,sm_90a --index-bitwidth=32 --deny-warnings | %describe | FileCheck %s

// CHECK-NOT: _mlir_ciface
// CHECK: gpu.binary @kernels
// CHECK-SAME: "affine_and_views"
// CHECK-SAME: "calls"
// CHECK-SAME: "linalg_on_tiles"
// CHECK-SAME: "masked_vectors"
// CHECK-SAME: "numbers"

!matrix = memref<?x?xf32>
!view = memref<4x4xf32, strided<[?, 1], offset: ?>>

memref.global "private" constant @weights : memref<2xf32> = dense<[0.25, 0.75]>

func.func @weight(%i: index) -> f32 {
  %weights = memref.get_global @weights : memref<2xf32>
  %weight = memref.load %weights[%i] : memref<2xf32>
  return %weight : f32
}

gpu.module @kernels {
  func.func @"local.helper"(%m: !matrix, %x: f32) {
    %i = gpu.block_dim x
    gpu.barrier
    memref.store %x, %m[%i, %i] : !matrix
    return
  }
  gpu.func @calls(%m: !matrix, %n: index, %holds: i1) kernel {
    %weight = func.call @weight(%n) : (index) -> f32
    func.call @"local.helper"(%m, %weight) : (!matrix, f32) -> ()
    cf.assert %holds, "100% wrong"
    %pair = vector.broadcast %weight : f32 to vector<2xf32>
    vector.print %pair : vector<2xf32>
    %heap = memref.alloc(%n) : memref<?xf32, 1>
    memref.store %weight, %heap[%n] : memref<?xf32, 1>
    memref.dealloc %heap : memref<?xf32, 1>
    gpu.return
  }
  gpu.func @linalg_on_tiles(%m: !matrix, %x: f32) kernel {
    %t = gpu.thread_id x
    %view = memref.subview %m[%t, 0] [4, 4] [1, 1] : !matrix to !view
    %shared = memref.alloc() : memref<4x4xf32, #gpu.address_space<workgroup>>
    %own = memref.alloca() : memref<4x4xf32, 5>
    memref.copy %view, %shared : !view to memref<4x4xf32, #gpu.address_space<workgroup>>
    gpu.barrier
    linalg.fill ins(%x : f32) outs(%own : memref<4x4xf32, 5>)
    linalg.matmul ins(%view, %shared : !view, memref<4x4xf32, #gpu.address_space<workgroup>>) outs(%own : memref<4x4xf32, 5>)
    memref.copy %own, %view : memref<4x4xf32, 5> to !view
    memref.dealloc %shared : memref<4x4xf32, #gpu.address_space<workgroup>>
    gpu.return
  }
  gpu.func @affine_and_views(%m: !matrix, %labelled: memref<8xf32, "cuda">, %n: index) kernel {
    %flat = memref.collapse_shape %m [[0, 1]] : !matrix into memref<?xf32>
    affine.for %i = 0 to %n {
      %x = affine.load %labelled[%i mod 8] : memref<8xf32, "cuda">
      %total = gpu.all_reduce add %x uniform {} : (f32) -> f32
      %old = memref.atomic_rmw mulf %total, %flat[%i] : (f32, memref<?xf32>) -> f32
    }
    gpu.return
  }
  gpu.func @masked_vectors(%m: !matrix, %n: index, %x: f32) kernel {
    %t = gpu.thread_id x
    %mask = vector.create_mask %n, %t : vector<2x4xi1>
    %tile = vector.mask %mask { vector.transfer_read %m[%t, %n], %x : !matrix, vector<2x4xf32> } : vector<2x4xi1> -> vector<2x4xf32>
    %start = vector.broadcast %x : f32 to vector<4xf32>
    %turned = vector.transpose %tile, [1, 0] : vector<2x4xf32> to vector<4x2xf32>
    %sums = vector.multi_reduction <add>, %turned, %start [1] : vector<4x2xf32> to vector<4xf32>
    vector.transfer_write %sums, %m[%t, %t] {permutation_map = affine_map<(i, j) -> (i)>} : vector<4xf32>, !matrix
    gpu.return
  }
  gpu.func @numbers(%z: memref<4xcomplex<f32>>, %h: memref<4xbf16>, %n: index) kernel {
    %t = gpu.thread_id x
    %i = index.ceildivs %t, %n
    %a = memref.load %z[%i] : memref<4xcomplex<f32>>
    %e = complex.exp %a : complex<f32>
    %q = complex.div %e, %a : complex<f32>
    %size = complex.abs %q : complex<f32>
    %short = arith.truncf %size : f32 to bf16
    %log = math.log %short : bf16
    memref.store %log, %h[%t] : memref<4xbf16>
    gpu.return
  }
}
