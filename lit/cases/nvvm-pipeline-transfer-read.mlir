// mlir-opt 22.1.8: exit 1 on valid input; blames builtin.unrealized_conversion_cast at a kernel argument
// Right: lower vector.transfer_read, or name it as the op left over
// RUN: gpu-opt %s --target=sm_80 --deny-warnings | %describe | FileCheck %s
// CHECK: .entry

gpu.module @kernels {
  gpu.func @copy_tail(%src: memref<?xf16>, %dst: memref<8xf16>) kernel {
    %i = gpu.thread_id x
    %c0 = arith.constant 0 : index
    %pad = arith.constant 0.0 : f16
    %v = vector.transfer_read %src[%i], %pad : memref<?xf16>, vector<8xf16>
    vector.store %v, %dst[%c0] : memref<8xf16>, vector<8xf16>
    gpu.return
  }
}
