// Workgroup memory has fixed places, so an allocation may run again only once its last buffer is dead.
// RUN: gpu-opt %s --target=gfx942 --split-input-file --verify-diagnostics -o /dev/null
!buffer = memref<4xi32, #gpu.address_space<workgroup>>
gpu.module @recursive {
  func.func @descend(%depth: i32) -> i32 {
    %c0 = arith.constant 0 : index
    %zero = arith.constant 0 : i32
    %one = arith.constant 1 : i32
    // expected-error @below {{live}}
    %own = memref.alloc() : !buffer
    memref.store %depth, %own[%c0] : !buffer
    %goes_on = arith.cmpi sgt, %depth, %zero : i32
    scf.if %goes_on {
      %less = arith.subi %depth, %one : i32
      // expected-note @below {{escapes}}
      %unused = func.call @descend(%less) : (i32) -> i32
    }
    %kept = memref.load %own[%c0] : !buffer
    return %kept : i32
  }
  gpu.func @start(%depth: i32, %out: memref<i32>) kernel {
    %kept = func.call @descend(%depth) : (i32) -> i32
    memref.store %kept, %out[] : memref<i32>
    gpu.return
  }
}

// -----

!buffer = memref<4xi32, #gpu.address_space<workgroup>>
gpu.module @kept {
  func.func @remember(%slot: memref<2x!buffer>, %place: index) {
    // expected-error @below {{live}}
    %own = memref.alloc() : !buffer
    // expected-note @below {{escapes}}
    memref.store %own, %slot[%place] : memref<2x!buffer>
    return
  }
  gpu.func @start(%slots: memref<2x!buffer>) kernel {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    func.call @remember(%slots, %c0) : (memref<2x!buffer>, index) -> ()
    func.call @remember(%slots, %c1) : (memref<2x!buffer>, index) -> ()
    gpu.return
  }
}
