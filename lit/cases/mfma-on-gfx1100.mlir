// mlir-opt 22.1.8: SIGABRT (134): "Cannot select: intrinsic"
// Right: error at the op, naming the chips that have MFMA
// RUN: not gpu-opt %s --gpu-module-to-binary 2>&1 | FileCheck %s

gpu.module @kernels [#rocdl.target<chip = "gfx1100">] {
  llvm.func @tile(%out: !llvm.ptr) attributes {gpu.kernel, rocdl.kernel} {
    %a = llvm.load %out : !llvm.ptr -> vector<4xf16>
    %c = llvm.load %out : !llvm.ptr -> vector<4xf32>
    %z = llvm.mlir.constant(0 : i32) : i32
    // CHECK: [[#@LINE+2]]:10: error: gfx1100 has no instruction for `llvm.amdgcn.mfma.f32.16x16x16f16`
    // CHECK: help: the chips with mfma are gfx908, gfx90a, gfx942, gfx950, and its shapes and types differ
    %d = rocdl.mfma.f32.16x16x16f16 %a, %a, %c, %z, %z, %z : (vector<4xf16>, vector<4xf16>, vector<4xf32>, i32, i32, i32) -> vector<4xf32>
    llvm.store %d, %out : vector<4xf32>, !llvm.ptr
    llvm.return
  }
}
