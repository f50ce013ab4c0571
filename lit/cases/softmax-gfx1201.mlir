// mlir-opt 22.1.8: exit 0; wave32, 11 SGPRs, 14 VGPRs
// Right: the same
// RUN: gpu-opt %s --gpu-compile --deny-warnings | %describe | FileCheck %s
// CHECK: {{wavefront_size: +32}}

gpu.module @kernels [#rocdl.target<chip = "gfx1201">] {
  gpu.func @softmax(%x: memref<64x128xf32>, %y: memref<64x128xf32>) kernel {
    %row = gpu.block_id x
    %col = gpu.thread_id x
    %v = memref.load %x[%row, %col] : memref<64x128xf32>
    %top = gpu.all_reduce maxnumf %v uniform {} : (f32) -> f32
    %d = arith.subf %v, %top : f32
    %e = math.exp %d : f32
    %sum = gpu.all_reduce add %e uniform {} : (f32) -> f32
    %p = arith.divf %e, %sum : f32
    memref.store %p, %y[%row, %col] : memref<64x128xf32>
    gpu.return
  }
}
