// mlir-opt 22.1.8: exit 1: "failed to legalize gpu.printf"; runtime=HIP is never mentioned
// Right: default to HIP, or name the option
// RUN: gpu-opt %s --gpu-compile --deny-warnings | %describe | FileCheck %s
// CHECK: hostcall_buffer

gpu.module @kernels [#rocdl.target<chip = "gfx942">] {
  gpu.func @report(%n: i32) kernel {
    %i = gpu.thread_id x
    gpu.printf "lane %lld got %d\n", %i, %n : index, i32
    gpu.return
  }
}
