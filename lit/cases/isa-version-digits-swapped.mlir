// mlir-opt 22.1.8: exit 0; the bitcode defines __oclc_ISA_version = 9204 (minor and stepping swapped)
// Right: define 9402: major*1000 + minor*100 + stepping, as oclc_isa_version_942.bc does
// RUN: gpu-opt %s --gpu-module-to-binary=format=llvm --deny-warnings | %describe | FileCheck %s
// CHECK: @__oclc_ISA_version = {{.*}} i32 9402

gpu.module @kernels [#rocdl.target<chip = "gfx942", O = 0>] {
  llvm.func @__ockl_wfred_add_f32(f32) -> f32
  llvm.func @wave_sum(%out: !llvm.ptr) attributes {gpu.kernel, rocdl.kernel} {
    %v = llvm.load %out : !llvm.ptr -> f32
    %r = llvm.call @__ockl_wfred_add_f32(%v) : (f32) -> f32
    llvm.store %r, %out : f32, !llvm.ptr
    llvm.return
  }
}
