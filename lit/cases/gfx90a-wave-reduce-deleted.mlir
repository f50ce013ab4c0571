// mlir-opt 22.1.8: exit 0, no message; the kernel is a lone s_endpgm, because __oclc_ISA_version is 10000 (not 9010) and ockl takes its gfx10 path
// Right: emit the DPP reduction and the store, as linking oclc_isa_version_90a.bc does
// RUN: gpu-opt %s --gpu-module-to-binary --deny-warnings | %describe | FileCheck %s
// CHECK: _dpp
// CHECK: _store_dword

gpu.module @kernels [#rocdl.target<chip = "gfx90a">] {
  llvm.func @__ockl_wfred_add_f32(f32) -> f32
  llvm.func @wave_sum(%out: !llvm.ptr) attributes {gpu.kernel, rocdl.kernel} {
    %v = llvm.load %out : !llvm.ptr -> f32
    %r = llvm.call @__ockl_wfred_add_f32(%v) : (f32) -> f32
    llvm.store %r, %out : f32, !llvm.ptr
    llvm.return
  }
}
