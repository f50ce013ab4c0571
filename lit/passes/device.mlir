// RUN: gpu-opt %s --gpu-dims-to-rocdl | FileCheck %s --check-prefix=V5
// RUN: gpu-opt %s --gpu-dims-to-rocdl=code-object-version=4 | FileCheck %s --check-prefix=V4
// RUN: gpu-opt %s --gpu-assert-to-trap --gpu-lower-prints --gpu-raise-math-intrinsics --gpu-expand-all-reduce | FileCheck %s
// RUN: gpu-opt %s --rocdl-mark-kernels | FileCheck %s --check-prefix=AMD
// RUN: gpu-opt %s --nvvm-mark-kernels | FileCheck %s --check-prefix=NV
// RUN: gpu-opt %s --gpu-strip-c-wrappers --gpu-raise-math-intrinsics --gpu-lower-prints --gpu-expand-all-reduce --convert-gpu-to-nvvm --gpu-strip-c-wrappers | FileCheck %s --check-prefix=WRAPPERS

gpu.module @kernels {
  // V5: "llvm.amdgcn.implicitarg.ptr"
  // V5-NEXT: [14]
  // V5-NEXT: -> i16
  // V5: [8]
  // V5-NEXT: -> i32
  // V4: "llvm.amdgcn.dispatch.ptr"
  // V4-NEXT: [6]
  // V4: [20]
  // V4: [8]
  // V4: arith.divui
  gpu.func @sizes(%out: memref<?xindex>) kernel {
    %block = gpu.block_dim y
    %grid = gpu.grid_dim z
    memref.store %block, %out[%grid] : memref<?xindex>
    gpu.return
  }

  // CHECK-LABEL: @reports
  // CHECK: gpu.printf "assertion failed: 100%% \22wrong\22\0A"
  // CHECK: llvm.intr.trap
  // CHECK: math.sin %arg1 fastmath<afn>
  // CHECK: gpu.shuffle xor {{.*}} {gpu_opt.within_32_lanes}
  // CHECK: gpu.printf "%g\0A", %{{.*}} : f64
  gpu.func @reports(%holds: i1, %x: f32) kernel {
    cf.assert %holds, "100% \"wrong\""
    %y = llvm.intr.sin(%x) {fastmathFlags = #llvm.fastmath<afn>} : (f32) -> f32
    %sum = gpu.all_reduce add %y {} : (f32) -> f32
    vector.print %sum : f32
    gpu.return
  }

  // AMD: @marked() attributes {rocdl.kernel, rocdl.max_flat_work_group_size = 512 : i32}
  // NV: @marked() attributes {nvvm.kernel, nvvm.maxntid = array<i32: 128, 4, 1>}
  llvm.func @marked() attributes {nvvm.kernel, nvvm.maxntid = array<i32: 128, 4, 1>} {
    llvm.return
  }
}

// WRAPPERS-LABEL: gpu.module @helpers
// WRAPPERS-NEXT: llvm.func @declared(f32) attributes {sym_visibility = "private"}{{$}}
// WRAPPERS-NEXT: llvm.func @wanted
// WRAPPERS: llvm.func @_mlir_ciface_wanted
gpu.module @helpers {
  func.func private @declared(f32)
  func.func @wanted() attributes {llvm.emit_c_interface} {
    return
  }
}
