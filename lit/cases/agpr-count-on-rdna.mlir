// mlir-opt 22.1.8: exit 0, good code, but the kernel table says agpr_count = 4294967295
// Right: report 0 or omit the entry
// RUN: gpu-opt %s --convert-scf-to-cf --convert-gpu-to-rocdl='chipset=gfx1100' --reconcile-unrealized-casts --gpu-module-to-binary --deny-warnings | %describe | FileCheck %s
// CHECK: gpu.binary
// CHECK-NOT: agpr_count
// CHECK-SAME: vgpr_count

gpu.module @kernels [#rocdl.target<chip = "gfx1100">] {
  gpu.func @matmul(%a: memref<256x256xf32>, %b: memref<256x256xf32>, %c: memref<256x256xf32>) workgroup(%ta: memref<16x16xf32, #gpu.address_space<workgroup>>, %tb: memref<16x16xf32, #gpu.address_space<workgroup>>) kernel {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c16 = arith.constant 16 : index
    %c256 = arith.constant 256 : index
    %zero = arith.constant 0.0 : f32
    %tx = gpu.thread_id x
    %ty = gpu.thread_id y
    %col = gpu.global_id x
    %row = gpu.global_id y
    %dot = scf.for %k0 = %c0 to %c256 step %c16 iter_args(%outer = %zero) -> f32 {
      %ka = arith.addi %k0, %tx : index
      %kb = arith.addi %k0, %ty : index
      %va = memref.load %a[%row, %ka] : memref<256x256xf32>
      %vb = memref.load %b[%kb, %col] : memref<256x256xf32>
      memref.store %va, %ta[%ty, %tx] : memref<16x16xf32, #gpu.address_space<workgroup>>
      memref.store %vb, %tb[%ty, %tx] : memref<16x16xf32, #gpu.address_space<workgroup>>
      gpu.barrier
      %part = scf.for %k = %c0 to %c16 step %c1 iter_args(%acc = %outer) -> f32 {
        %l = memref.load %ta[%ty, %k] : memref<16x16xf32, #gpu.address_space<workgroup>>
        %r = memref.load %tb[%k, %tx] : memref<16x16xf32, #gpu.address_space<workgroup>>
        %m = arith.mulf %l, %r : f32
        %s = arith.addf %acc, %m : f32
        scf.yield %s : f32
      }
      gpu.barrier
      scf.yield %part : f32
    }
    memref.store %dot, %c[%row, %col] : memref<256x256xf32>
    gpu.return
  }
}
