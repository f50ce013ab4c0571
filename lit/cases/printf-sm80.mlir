// mlir-opt 22.1.8: exit 0
// Right: the same
// RUN: gpu-opt %s --convert-scf-to-cf --convert-gpu-to-nvvm --convert-nvvm-to-llvm --reconcile-unrealized-casts --gpu-module-to-binary --deny-warnings | %describe | FileCheck %s
// CHECK: vprintf

gpu.module @kernels [#nvvm.target<chip = "sm_80">] {
  gpu.func @report(%n: i32) kernel {
    %i = gpu.thread_id x
    gpu.printf "lane %lld got %d\n", %i, %n : index, i32
    gpu.return
  }
}
