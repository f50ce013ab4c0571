// The fault is in the time that this takes, so the test looks for its cause: a branch for each of 96 elements.
// RUN: %check-mend --target=sm_80 --emit=asm
// CHECK: .visible .entry k(
// CHECK-NOT: $L__BB0_{{[0-9][0-9][0-9]}}:
gpu.module @kernels {
  gpu.func @k(%x: memref<?x?xf32>, %y: memref<3x32xf32>) kernel {
    %c0 = arith.constant 0 : index
    %t = gpu.thread_id x
    %padding = arith.constant 0.0 : f32
    %tile = vector.transfer_read %x[%t, %t], %padding : memref<?x?xf32>, vector<3x32xf32>
    vector.store %tile, %y[%c0, %c0] : memref<3x32xf32>, vector<3x32xf32>
    gpu.return
  }
}
