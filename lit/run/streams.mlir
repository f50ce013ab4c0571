// Each kernel waits for the other to arrive, so this ends only if streams run side by side.
// RUN: timeout 60 gpu-opt run --device=cpu %s | FileCheck %s
// RUN: gpu-opt run --device=cpu %root/examples/vecadd.mlir | FileCheck %S/on-a-gpu.test

module attributes {gpu.container_module} {
  gpu.module @kernels {
    gpu.func @meet(%arrived: memref<i32>) kernel {
      %zero = arith.constant 0 : i32
      %one = arith.constant 1 : i32
      %before = memref.atomic_rmw addi %one, %arrived[] : (i32, memref<i32>) -> i32
      scf.while : () -> () {
        %count = memref.atomic_rmw addi %zero, %arrived[] : (i32, memref<i32>) -> i32
        %is_alone = arith.cmpi eq, %count, %one : i32
        scf.condition(%is_alone)
      } do {
        scf.yield
      }
      gpu.return
    }
  }

  func.func @main() {
    %one = arith.constant 1 : index
    %zero = arith.constant 0 : i32
    %arrived = gpu.alloc host_shared () : memref<i32>
    memref.store %zero, %arrived[] : memref<i32>
    %a = gpu.wait async
    %b = gpu.wait async
    %c = gpu.launch_func async [%a] @kernels::@meet blocks in (%one, %one, %one) threads in (%one, %one, %one) args(%arrived : memref<i32>)
    %d = gpu.launch_func async [%b] @kernels::@meet blocks in (%one, %one, %one) threads in (%one, %one, %one) args(%arrived : memref<i32>)
    gpu.wait [%c, %d]
    // CHECK: 2
    %count = memref.load %arrived[] : memref<i32>
    vector.print %count : i32
    return
  }
}
