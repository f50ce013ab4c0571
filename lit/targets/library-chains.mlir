// opencl.bc calls into ocml and ockl, and ockl reads a control variable that upstream never defines.
// RUN: gpu-opt %s --target=gfx942,gfx1100 | %describe | FileCheck %s
// RUN: not gpu-opt %s --target=gfx942 --device-libs=opencl,ockl 2>&1 | FileCheck %s --check-prefix=ERROR

// CHECK-COUNT-2: chain.kd
// ERROR: error: `__ocml_tanh_f32` needs ocml.bc
gpu.module @kernels {
  llvm.func @_Z4tanhf(f32) -> f32
  llvm.func @__ockl_wgred_add_i32(i32) -> i32
  llvm.func @chain(%out: !llvm.ptr) attributes {gpu.kernel} {
    %x = llvm.load %out : !llvm.ptr -> f32
    %y = llvm.call @_Z4tanhf(%x) : (f32) -> f32
    %n = llvm.fptosi %y : f32 to i32
    %sum = llvm.call @__ockl_wgred_add_i32(%n) : (i32) -> i32
    llvm.store %sum, %out : i32, !llvm.ptr
    llvm.return
  }
}
