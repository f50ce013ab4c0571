// The eight halves are read by one instruction, which needs them to start on 16 bytes.
// RUN: %check-mend --target=sm_80 --emit=asm -O0
// CHECK: {{.*}}.shared .align 16 .b8 {{.*}}[16];
gpu.module @kernels {
  gpu.func @k(%halves: memref<8xf16>) workgroup(%tile: memref<8xf16, 3>) kernel {
    %c0 = arith.constant 0 : index
    %t = gpu.thread_id x
    %own = memref.load %halves[%t] : memref<8xf16>
    memref.store %own, %tile[%t] : memref<8xf16, 3>
    gpu.barrier
    %all = vector.load %tile[%c0] {alignment = 16} : memref<8xf16, 3>, vector<8xf16>
    vector.store %all, %halves[%c0] : memref<8xf16>, vector<8xf16>
    gpu.return
  }
}
