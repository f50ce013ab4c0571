// A program whose result could not be kept is refused at its line.
// RUN: not gpu-opt %s --split-input-file --target=gfx942 --bare-pointers --index-bitwidth=32 2>&1 \
// RUN:   | FileCheck %s --implicit-check-not=error:

gpu.module @kernels {
  // CHECK: [[#@LINE+1]]:3: error: workgroup memory cannot have an initial value
  memref.global "private" @table : memref<2xi32, 3> = dense<[1, 2]>
  gpu.func @k(%i: index, %out: memref<i32>) kernel {
    %table = memref.get_global @table : memref<2xi32, 3>
    %x = memref.load %table[%i] : memref<2xi32, 3>
    memref.store %x, %out[] : memref<i32>
    gpu.return
  }
}

// -----

!Private = memref<4xf32, #gpu.address_space<private>>
func.func @private_between_threads(%x: f32, %out: memref<4xf32>) {
  scf.forall (%b) in (4) {
    // CHECK: [[#@LINE+1]]:12: error: threads cannot share this private buffer
    %own = memref.alloca() : !Private
    scf.forall (%t) in (4) {
      memref.store %x, %own[%t] : !Private
    } {mapping = [#gpu.thread<x>]}
    %y = memref.load %own[%b] : !Private
    memref.store %y, %out[%b] : memref<4xf32>
  } {mapping = [#gpu.block<x>]}
  return
}

// -----

!Private = memref<4xf32, #gpu.address_space<private>>
func.func @private_and_shared(%x: f32, %when: i1, %out: memref<4x4xf32>) {
  scf.forall (%b) in (4) {
    %own = memref.alloca() : !Private
    // CHECK: [[#@LINE+1]]:5: error: this writes both private and shared memory for a whole block
    scf.if %when {
      memref.store %x, %own[%b] : !Private
      memref.store %x, %out[%b, %b] : memref<4x4xf32>
    }
    scf.forall (%t) in (4) {
      %y = memref.load %own[%t] : !Private
      memref.store %y, %out[%b, %t] : memref<4x4xf32>
    } {mapping = [#gpu.thread<x>]}
  } {mapping = [#gpu.block<x>]}
  return
}

// -----

func.func @over_warps(%x: f32, %out: memref<4xf32>) {
  // CHECK: [[#@LINE+1]]:3: error: `scf.forall` cannot be mapped to #gpu.warp<x>
  scf.forall (%w) in (4) {
    memref.store %x, %out[%w] : memref<4xf32>
  } {mapping = [#gpu.warp<x>]}
  return
}

// -----

func.func @on_tensors(%in: tensor<4xf32>) -> tensor<4xf32> {
  // CHECK: [[#@LINE+1]]:10: error: cannot compile this `scf.forall`: the control flow around tensors is
  %out = scf.forall (%b) in (4) shared_outs(%all = %in) -> tensor<4xf32> {
    scf.forall.in_parallel {}
  } {mapping = [#gpu.block<x>]}
  return %out : tensor<4xf32>
}

// -----

gpu.module @kernels {
  func.func private @fresh() -> memref<4xf32, 3> {
    // CHECK: [[#@LINE+1]]:13: error: this allocation's place may be used again while it is live
    %tile = memref.alloc() : memref<4xf32, 3>
    return %tile : memref<4xf32, 3>
  }
  gpu.func @k() kernel {
    %a = func.call @fresh() : () -> memref<4xf32, 3>
    %b = func.call @fresh() : () -> memref<4xf32, 3>
    memref.copy %a, %b : memref<4xf32, 3> to memref<4xf32, 3>
    gpu.return
  }
}

// -----

gpu.module @kernels {
  gpu.func @k(%m: memref<2x3xf32>, %v: vector<2x3xf32>) kernel {
    // CHECK: [[#@LINE+1]]:14: error: vector<2x3xf32> does not lie in memory as memref<2x3xf32> does
    %whole = vector.type_cast %m : memref<2x3xf32> to memref<vector<2x3xf32>>
    memref.store %v, %whole[] : memref<vector<2x3xf32>>
    gpu.return
  }
}

// -----

gpu.module @kernels {
  gpu.func @k(%x: f32, %out: memref<f8E4M3FNUZ>) kernel {
    // CHECK: [[#@LINE+1]]:10: error: `arith.truncf` to f8E4M3FNUZ can round only to nearest even
    %y = arith.truncf %x upward : f32 to f8E4M3FNUZ
    memref.store %y, %out[] : memref<f8E4M3FNUZ>
    gpu.return
  }
}

// -----

memref.global "private" @counter : memref<i32> = dense<0>
func.func @variable_on_both_sides(%x: i32) -> i32 {
  %c1 = arith.constant 1 : index
  // CHECK: [[#@LINE+1]]:3: error: this launch would get its own copy of `@counter`, which other code uses too
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1) threads(%tx, %ty, %tz) in (%sx = %c1, %sy = %c1, %sz = %c1) {
    %theirs = memref.get_global @counter : memref<i32>
    memref.store %x, %theirs[] : memref<i32>
    gpu.terminator
  }
  %ours = memref.get_global @counter : memref<i32>
  %y = memref.load %ours[] : memref<i32>
  return %y : i32
}

// -----

func.func @table_of_indices(%table: memref<4xindex>) {
  %c1 = arith.constant 1 : index
  // CHECK: [[#@LINE+1]]:3: error: each index in memref<4xindex> is 64 bits on the host and 32 bits in the kernel
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1) threads(%tx, %ty, %tz) in (%sx = %c1, %sy = %c1, %sz = %c1) {
    memref.store %tx, %table[%tx] : memref<4xindex>
    gpu.terminator
  }
  return
}
