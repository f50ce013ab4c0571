// mlir-opt 22.1.8: exit 1: "op is not supported on sm_70" at the op
// Right: the same, naming sm_90a
// RUN: not gpu-opt %s --gpu-module-to-binary=format=isa 2>&1 | FileCheck %s

gpu.module @kernels [#nvvm.target<chip = "sm_70">] {
  llvm.func @fill(%out: !llvm.ptr) attributes {gpu.kernel, nvvm.kernel} {
    // CHECK: [[#@LINE+1]]:5: error: 'nvvm.wgmma.fence.aligned' op is not supported on sm_70
    nvvm.wgmma.fence.aligned
    nvvm.wgmma.commit.group.sync.aligned
    llvm.return
  }
}
