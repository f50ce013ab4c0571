// What cannot be compiled is named at its line.
// RUN: not gpu-opt %s --split-input-file --target=gfx942 2>&1 | FileCheck %s --implicit-check-not=error:

gpu.module @kernels {
  // CHECK: [[#@LINE+1]]:3: error: memref<4294967296x4294967296xf32, 3> is larger than the memory of any GPU
  gpu.func @wraps_to_zero() workgroup(%tile: memref<4294967296x4294967296xf32, 3>) kernel {
    gpu.return
  }
}

// -----

gpu.module @kernels {
  // CHECK: [[#@LINE+1]]:3: error: `wraps` needs 18446744073709551615 bytes of static workgroup memory
  llvm.mlir.global internal @tile() {addr_space = 3 : i32} : !llvm.array<2147483648 x array<2147483648 x f32>>
  llvm.func @wraps(%out: !llvm.ptr) attributes {gpu.kernel} {
    %tile = llvm.mlir.addressof @tile : !llvm.ptr<3>
    llvm.store %tile, %out : !llvm.ptr<3>, !llvm.ptr
    llvm.return
  }
}

// -----

gpu.module @kernels {
  gpu.func @dynamic_tile(%n: index) kernel {
    // CHECK: [[#@LINE+1]]:13: error: workgroup memory can be allocated only with a static size
    %tile = memref.alloc(%n) : memref<?xf32, 3>
    gpu.return
  }
}

// -----

gpu.module @kernels {
  gpu.func @left_over(%m: memref<4x4xf32>) kernel {
    // CHECK: [[#@LINE+1]]:5: error: `linalg.softmax` cannot be lowered for gfx942
    linalg.softmax dimension(1) ins(%m : memref<4x4xf32>) outs(%m : memref<4x4xf32>)
    gpu.return
  }
}

// -----

gpu.module @kernels {
  llvm.func @foreign(%out: !llvm.ptr) attributes {gpu.kernel} {
    // CHECK: [[#@LINE+1]]:10: error: `llvm.nvvm.activemask` is for nvvm, so gfx942 cannot run it
    %m = llvm.call_intrinsic "llvm.nvvm.activemask"() : () -> i32
    llvm.return
  }
}

// -----

gpu.module @kernels {
  // CHECK: [[#@LINE+1]]:3: error: LLVM rejects this for gfx942: Calling convention requires void return type
  llvm.func @returns(%x: i32) -> i32 attributes {gpu.kernel} {
    llvm.return %x : i32
  }
}

// -----

gpu.module @kernels {
  gpu.func @divergent(%x: f32, %some: i1) kernel {
    scf.if %some {
      // CHECK: [[#@LINE+1]]:14: error: `gpu.all_reduce` under control flow must be `uniform`
      %sum = gpu.all_reduce add %x {} : (f32) -> f32
    }
    gpu.return
  }
}

// -----

gpu.module @kernels {
  gpu.func @wide_cluster(%x: f32) kernel {
    // CHECK: [[#@LINE+1]]:12: error: a cluster of 32 lanes with stride 4 does not fit in a subgroup of 64
    %sum = gpu.subgroup_reduce add %x cluster(size = 32, stride = 4) : (f32) -> f32
    gpu.return
  }
}

// -----

func.func @half_a_wave(%m: memref<16x16xf32>, %x: f32) {
  %one = arith.constant 1 : index
  %threads = arith.constant 96 : index
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %one, %gy = %one, %gz = %one)
             threads(%tx, %ty, %tz) in (%sx = %threads, %sy = %one, %sz = %one) {
    // CHECK: [[#@LINE+1]]:10: error: matrix operations need whole subgroups of 64 lanes, but the block has 96 threads
    %c = gpu.subgroup_mma_constant_matrix %x : !gpu.mma_matrix<16x16xf32, "COp">
    gpu.subgroup_mma_store_matrix %c, %m[%bx, %bx] {leadDimension = 16 : index} : !gpu.mma_matrix<16x16xf32, "COp">, memref<16x16xf32>
    gpu.terminator
  }
  return
}

// -----

module attributes {gpu.container_module} {
  gpu.module @kernels {
    llvm.func @bounded(%x: f32) attributes {gpu.kernel, rocdl.max_flat_work_group_size = 64 : i32} {
      llvm.return
    }
  }
  func.func @too_many(%x: f32) {
    %one = arith.constant 1 : index
    %threads = arith.constant 128 : index
    // CHECK: [[#@LINE+1]]:5: error: this launch has blocks of [128, 1, 1], but `bounded` takes at most 64 threads
    gpu.launch_func @kernels::@bounded blocks in (%one, %one, %one) threads in (%threads, %one, %one) args(%x : f32)
    return
  }
}

// -----

module attributes {gpu.container_module} {
  gpu.module @kernels {
    llvm.func @single(%x: f32) attributes {gpu.kernel} {
      llvm.return
    }
  }
  func.func @wrong_type(%x: f64, %n: index) {
    // CHECK: [[#@LINE+1]]:5: error: lowered argument 0 of this launch is f64, but `single` takes f32
    gpu.launch_func @kernels::@single blocks in (%n, %n, %n) threads in (%n, %n, %n) args(%x : f64)
    return
  }
}

// -----

gpu.module @kernels {
  // CHECK: [[#@LINE+1]]:3: error: gfx942 has neither an instruction nor a routine for an operation here
  gpu.func @quadruple(%x: f128, %y: f128, %out: memref<f128>) kernel {
    %q = arith.divf %x, %y : f128
    memref.store %q, %out[] : memref<f128>
    gpu.return
  }
}
