// mlir-opt 22.1.8: exit 1 on valid input: a verifier error about llvm.mlir.addressof
// Right: lower cf.assert to a message and a trap
// RUN: gpu-opt %s --gpu-compile --deny-warnings | %describe | FileCheck %s
// CHECK: s_trap

gpu.module @kernels [#rocdl.target<chip = "gfx942">] {
  gpu.func @check(%ok: i1) kernel {
    cf.assert %ok, "index out of range"
    gpu.return
  }
}
