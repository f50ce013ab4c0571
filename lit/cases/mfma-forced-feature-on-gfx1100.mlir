// mlir-opt 22.1.8: SIGSEGV (139) in instruction selection
// Right: error: gfx1100 has no mai-insts
// RUN: not gpu-opt %s --gpu-module-to-binary 2>&1 | FileCheck %s

// CHECK: [[#@LINE+2]]:1: error: gfx1100 does not have `mai-insts`, and a feature cannot add it
// CHECK: help: remove `+mai-insts`
gpu.module @kernels [#rocdl.target<chip = "gfx1100", features = "+mai-insts">] {
  llvm.func @tile(%out: !llvm.ptr) attributes {gpu.kernel, rocdl.kernel} {
    %a = llvm.load %out : !llvm.ptr -> vector<4xf16>
    %c = llvm.load %out : !llvm.ptr -> vector<4xf32>
    %z = llvm.mlir.constant(0 : i32) : i32
    %d = rocdl.mfma.f32.16x16x16f16 %a, %a, %c, %z, %z, %z : (vector<4xf16>, vector<4xf16>, vector<4xf32>, i32, i32, i32) -> vector<4xf32>
    llvm.store %d, %out : vector<4xf32>, !llvm.ptr
    llvm.return
  }
}
