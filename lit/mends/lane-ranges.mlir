// In the upper half of a wave, `mbcnt.lo` gives 32. Whether a pass draws a wrong conclusion from a smaller range is
// chance, so the test looks for the range.
// RUN: %check-mend --target=gfx942 -O0 --emit=llvm
// CHECK: {{.*}} = call i32 @llvm.amdgcn.mbcnt.lo({{.*}}
gpu.module @kernels {
  gpu.func @k(%out: memref<index>) kernel {
    %lane = gpu.lane_id
    memref.store %lane, %out[] : memref<index>
    gpu.return
  }
}
