// Three tiles are staged and multiplied into a sum, which only the last block uses. The products must come before the
// last barrier, or all 96 factors stay live.
// RUN: %check-mend --target=gfx942 --emit=llvm
// CHECK: {{.*}} = fmul {{.*}}
// CHECK: {{.*}}call void @llvm.amdgcn.s.barrier(){{.*}}
!Tile = memref<16x64xf32, 3>
gpu.module @kernels {
  gpu.func @k(%in: memref<3x16x64xf32>, %out: memref<64xf32>, %count: index) workgroup(%tile: !Tile) kernel {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c3 = arith.constant 3 : index
    %c16 = arith.constant 16 : index
    %t = gpu.thread_id x
    %other = arith.andi %t, %c16 : index
    %zero = arith.constant 0.0 : f32
    %total = scf.for %step = %c0 to %c3 step %c1 iter_args(%before = %zero) -> f32 {
      scf.for %row = %c0 to %c16 step %c1 {
        %given = memref.load %in[%step, %row, %t] : memref<3x16x64xf32>
        memref.store %given, %tile[%row, %t] : !Tile
      }
      gpu.barrier
      %after = scf.for %row = %c0 to %c16 step %c1 iter_args(%sum = %before) -> f32 {
        %left = memref.load %tile[%row, %other] : !Tile
        %right = memref.load %tile[%row, %c3] : !Tile
        %product = arith.mulf %left, %right : f32
        %more = arith.addf %sum, %product : f32
        scf.yield %more : f32
      }
      gpu.barrier
      scf.yield %after : f32
    }
    %is_inside = arith.cmpi ult, %t, %count : index
    scf.if %is_inside {
      memref.store %zero, %out[%other] : memref<64xf32>
    }
    memref.store %total, %out[%t] : memref<64xf32>
    gpu.return
  }
}
