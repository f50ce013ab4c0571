// mlir-opt 22.1.8: exit 0
// Right: the same
// RUN: gpu-opt %s --gpu-module-to-binary --deny-warnings | %describe | FileCheck %s
// CHECK: v_mfma

gpu.module @kernels [#rocdl.target<chip = "gfx942">] {
  llvm.func @tile(%out: !llvm.ptr) attributes {gpu.kernel, rocdl.kernel} {
    %a = llvm.load %out : !llvm.ptr -> vector<4xf16>
    %c = llvm.load %out : !llvm.ptr -> vector<4xf32>
    %z = llvm.mlir.constant(0 : i32) : i32
    %d = rocdl.mfma.f32.16x16x16f16 %a, %a, %c, %z, %z, %z : (vector<4xf16>, vector<4xf16>, vector<4xf32>, i32, i32, i32) -> vector<4xf32>
    llvm.store %d, %out : vector<4xf32>, !llvm.ptr
    llvm.return
  }
}
