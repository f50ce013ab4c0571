// mlir-opt 22.1.8: exit 0; nothing is undefined
// Right: the same
// RUN: mkdir -p %t && cd %t && llvm-as %S/Inputs/scale-amdgcn.ll -o scale-amdgcn.bc
// RUN: gpu-opt %s --gpu-module-to-binary --deny-warnings | %describe | FileCheck %s
// CHECK: .kd

gpu.module @kernels [#rocdl.target<chip = "gfx942", link = ["scale-amdgcn.bc"]>] {
  llvm.func @scale(f32) -> f32
  llvm.func @apply(%out: !llvm.ptr) attributes {gpu.kernel, rocdl.kernel} {
    %v = llvm.load %out : !llvm.ptr -> f32
    %r = llvm.call @scale(%v) : (f32) -> f32
    llvm.store %r, %out : f32, !llvm.ptr
    llvm.return
  }
}
