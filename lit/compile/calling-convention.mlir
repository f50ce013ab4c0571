// One setting reaches both the launch and the kernel, and constant launch sizes become bounds.
// RUN: gpu-opt %s --target=gfx942,sm_80 | FileCheck %s --check-prefixes=CHECK,DEFAULT
// RUN: gpu-opt %s --target=gfx942,sm_80 --bare-pointers | FileCheck %s --check-prefixes=CHECK,BARE
// RUN: gpu-opt %s --target=gfx942,sm_80 --index-bitwidth=32 -o %t && FileCheck %s --check-prefixes=CHECK,NARROW < %t
// RUN: mlir-translate --mlir-to-llvmir %t -o /dev/null
// RUN: gpu-opt %s --gpu-lower-to-rocdl-pipeline='chip=gfx1100 wave64 abi=500 kernel-bare-ptr-calling-convention' | FileCheck %s --check-prefixes=AMD,BARE
// RUN: gpu-opt %s --gpu-lower-to-nvvm-pipeline='cubin-chip=sm_90 cubin-format=isa opt-level=3 kernel-bare-ptr-calling-convention=1 host-bare-ptr-calling-convention=1' | FileCheck %s --check-prefixes=NV,BARE
// RUN: sed 's/xf32/xindex/' %s | not gpu-opt --target=gfx942 --index-bitwidth=32 2>&1 | FileCheck %s --check-prefix=INDICES

// AMD: #rocdl.target<chip = "gfx1100", abi = "500", flags = {wave64}>
// NV: #nvvm.target<O = 3, chip = "sm_90">, properties = {O = 3 : i32}
// DEFAULT: !llvm.func<void (ptr, ptr, i64, i64, i64, i64)>
// BARE: !llvm.func<void (ptr, i64)>
// NARROW: !llvm.func<void (ptr, ptr, i32, i32, i32, i32)>
// CHECK-COUNT-2: max_flat_workgroup_size = 1024
// NV: llvm.func @run(%arg0: !llvm.ptr, %arg1: i64)
// DEFAULT: args({{[^,]*}}ptr, {{[^,]*}}ptr, {{[^,]*}}i64, {{[^,]*}}i64, {{[^,]*}}i64, {{[^,]*}}i64)
// BARE: args({{[^,]*}}ptr, {{[^,]*}}i64)
// NARROW: args({{[^,]*}}ptr, {{[^,]*}}ptr, {{[^,]*}}i32, {{[^,]*}}i32, {{[^,]*}}i32, {{[^,]*}}i32)
// INDICES: error: each index in memref<1024xindex> is 64 bits on the host and 32 bits in the kernel
module attributes {gpu.container_module} {
  gpu.module @kernels {
    gpu.func @spread(%buffer: memref<1024xf32>, %from: index) kernel {
      %i = gpu.thread_id x
      %x = memref.load %buffer[%from] : memref<1024xf32>
      memref.store %x, %buffer[%i] : memref<1024xf32>
      gpu.return
    }
  }
  func.func @run(%buffer: memref<1024xf32>, %from: index) {
    %one = arith.constant 1 : index
    %threads = arith.constant 1024 : index
    gpu.launch_func @kernels::@spread blocks in (%one, %one, %one) threads in (%threads, %one, %one) args(%buffer : memref<1024xf32>, %from : index)
    return
  }
}
