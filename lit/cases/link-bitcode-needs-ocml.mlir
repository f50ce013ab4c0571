// mlir-opt 22.1.8: exit 0; __ocml_tanh_f32, used only by the linked file, is left undefined
// Right: choose device libraries after linking user bitcode
// RUN: mkdir -p %t && cd %t && llvm-as %S/Inputs/scale-uses-ocml.ll -o scale-uses-ocml.bc
// RUN: gpu-opt %s --gpu-module-to-binary --deny-warnings | %describe | FileCheck %s
// CHECK: apply.kd

gpu.module @kernels [#rocdl.target<chip = "gfx942", link = ["scale-uses-ocml.bc"]>] {
  llvm.func @scale(f32) -> f32
  llvm.func @apply(%out: !llvm.ptr) attributes {gpu.kernel, rocdl.kernel} {
    %v = llvm.load %out : !llvm.ptr -> f32
    %r = llvm.call @scale(%v) : (f32) -> f32
    llvm.store %r, %out : f32, !llvm.ptr
    llvm.return
  }
}
