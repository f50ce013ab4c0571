// RUN: gpu-opt %s --target=gfx942 --emit=host-object -o %t.o && %run-host | FileCheck %s

module attributes {gpu.container_module} {
  memref.global "private" constant @table : memref<4xf32> = dense<[1.0, 2.0, 3.0, 4.0]>
  gpu.module @kernels {
    gpu.func @work(%buffer: memref<4xf32, #gpu.address_space<global>>) kernel {
      gpu.return
    }
  }
  // CHECK: load ELF
  func.func @main() -> i32 {
    %n = arith.constant 1 : index
    %x = arith.constant 0.5 : f32
    %table = memref.get_global @table : memref<4xf32>

    // Each synchronous operation has finished before the next starts.
    // CHECK-NEXT: alloc 16 shared=0
    // CHECK-NEXT: sync
    // CHECK-NEXT: copy on [[#S:]]
    // CHECK-NEXT: sync [[#S]]
    %device = gpu.alloc () : memref<4xf32, #gpu.address_space<global>>
    gpu.memcpy %device, %table : memref<4xf32, #gpu.address_space<global>>, memref<4xf32>

    // A fork and a join: the launch waits for both branches, and each branch for the root.
    // CHECK: alloc 16 shared=1
    // CHECK-DAG: set on [[#SET:]]
    // CHECK-DAG: [[#SET_DONE:]] marks [[#SET]]
    // CHECK-DAG: copy on [[#COPY:]]
    // CHECK-DAG: [[#COPY_DONE:]] marks [[#COPY]]
    // CHECK: [[#JOIN:]] waits for [[#SET_DONE]]
    // CHECK-NEXT: [[#JOIN]] waits for [[#COPY_DONE]]
    // CHECK-NEXT: launch work 1x1 on [[#JOIN]]
    // CHECK-NEXT: sync [[#JOIN]]
    %shared, %root = gpu.alloc async host_shared () : memref<4xf32>
    %set = gpu.memset async [%root] %device, %x : memref<4xf32, #gpu.address_space<global>>, f32
    %copied = gpu.memcpy async [%root] %shared, %table : memref<4xf32>, memref<4xf32>
    %done = gpu.launch_func async [%set, %copied] @kernels::@work blocks in (%n, %n, %n) threads in (%n, %n, %n)
        args(%device : memref<4xf32, #gpu.address_space<global>>)
    gpu.wait [%done]

    // CHECK: free on
    // CHECK: ( 1, 2, 3, 4 )
    // CHECK-NEXT: 0.5205
    // CHECK-NEXT: 0 streams left
    gpu.dealloc %device : memref<4xf32, #gpu.address_space<global>>
    %c0 = arith.constant 0 : index
    %all = vector.transfer_read %shared[%c0], %x : memref<4xf32>, vector<4xf32>
    vector.print %all : vector<4xf32>
    %erf = math.erf %x : f32
    vector.print %erf : f32
    %status = arith.constant 0 : i32
    return %status : i32
  }
}
