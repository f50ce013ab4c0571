// RUN: for chip in gfx942 gfx1100; do gpu-opt run %s --device=sim:$chip | FileCheck %s --match-full-lines || exit 1; done
// One kernel takes the address of a function that reads workgroup memory, and another fills that and calls it.
// CHECK: 41
module attributes {gpu.container_module} {
  gpu.module @kernels {
    memref.global "private" @cell : memref<i64, 3> = uninitialized

    llvm.func internal @read_cell() -> i64 {
      %cell = memref.get_global @cell : memref<i64, 3>
      %value = memref.load %cell[] : memref<i64, 3>
      llvm.return %value : i64
    }

    gpu.func @publish(%slot: memref<i64>) kernel {
      %function = llvm.mlir.addressof @read_cell : !llvm.ptr
      %address = llvm.ptrtoint %function : !llvm.ptr to i64
      memref.store %address, %slot[] : memref<i64>
      gpu.return
    }

    gpu.func @call(%slot: memref<i64>) kernel {
      %cell = memref.get_global @cell : memref<i64, 3>
      %number = arith.constant 41 : i64
      memref.store %number, %cell[] : memref<i64, 3>
      %address = memref.load %slot[] : memref<i64>
      %function = llvm.inttoptr %address : i64 to !llvm.ptr
      %result = llvm.call %function() : !llvm.ptr, () -> i64
      memref.store %result, %slot[] : memref<i64>
      gpu.return
    }
  }

  func.func @main() {
    %c1 = arith.constant 1 : index
    %slot = gpu.alloc host_shared () : memref<i64>
    gpu.launch_func @kernels::@publish blocks in (%c1, %c1, %c1) threads in (%c1, %c1, %c1) args(%slot : memref<i64>)
    gpu.launch_func @kernels::@call blocks in (%c1, %c1, %c1) threads in (%c1, %c1, %c1) args(%slot : memref<i64>)
    %result = memref.load %slot[] : memref<i64>
    vector.print %result : i64
    return
  }
}
