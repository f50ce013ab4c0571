// Each vendor's own dialects, on its own chips. A tensor map is made on the host and passed to an outlined kernel.
// RUN: gpu-opt %s --gpu-compile -o %t && %describe < %t | FileCheck %s
// RUN: mlir-translate --mlir-to-llvmir %t | FileCheck %s --check-prefix=HOST
// HOST: call ptr @mgpuTensorMapEncodeTiledMemref

!map = !nvgpu.tensormap.descriptor<tensor = memref<8x32xf32, 3>, swizzle = none, l2promo = none, oob = zero, interleave = none>
!barriers = !nvgpu.mbarrier.group<memorySpace = #gpu.address_space<workgroup>>

module attributes {gpu.container_module} {
  gpu.module @amd [#rocdl.target<chip = "gfx942">] {
    // CHECK: buffer_load_dword
    // CHECK: v_cvt_{{(pk_)?}}f32_fp8
    gpu.func @buffers(%in: memref<64xf8E4M3FNUZ>, %words: memref<64xi32>, %out: memref<64xf32>) kernel {
      %lane = rocdl.workitem.id.x : i32
      %word = amdgpu.raw_buffer_load %words[%lane] : memref<64xi32>, i32 -> i32
      %i = arith.index_cast %word : i32 to index
      %small = memref.load %in[%i] : memref<64xf8E4M3FNUZ>
      %wide = arith.extf %small : f8E4M3FNUZ to f32
      memref.store %wide, %out[%i] : memref<64xf32>
      gpu.return
    }
  }
  gpu.module @nvidia [#nvvm.target<chip = "sm_90">] {
    // CHECK: mbarrier.init
    // CHECK: cp.async.bulk.tensor.2d
    gpu.func @load(%map: !map) kernel {
      %zero = arith.constant 0 : index
      %one = arith.constant 1 : index
      %tile = memref.alloc() : memref<8x32xf32, 3>
      %barriers = nvgpu.mbarrier.create -> !barriers
      nvgpu.mbarrier.init %barriers[%zero], %one : !barriers
      nvgpu.tma.async.load %map[%zero, %zero], %barriers[%zero] to %tile : !map, !barriers -> memref<8x32xf32, 3>
      gpu.return
    }
  }
  func.func @run(%matrix: memref<*xf32>, %n: index) {
    %map = nvgpu.tma.create.descriptor %matrix box[%n, %n] : memref<*xf32> -> !map
    gpu.launch_func @nvidia::@load blocks in (%n, %n, %n) threads in (%n, %n, %n) args(%map : !map)
    return
  }
}
