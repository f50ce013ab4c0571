// mlir-opt 22.1.8: exit 0; __printf_alloc is left undefined
// Right: link opencl.bc, or error naming the missing library
// RUN: gpu-opt %s --convert-scf-to-cf --convert-gpu-to-rocdl='chipset=gfx942 runtime=OpenCL' --reconcile-unrealized-casts --gpu-module-to-binary --deny-warnings | %describe | FileCheck %s
// CHECK: report.kd

gpu.module @kernels [#rocdl.target<chip = "gfx942">] {
  gpu.func @report(%n: i32) kernel {
    %i = gpu.thread_id x
    gpu.printf "lane %lld got %d\n", %i, %n : index, i32
    gpu.return
  }
}
