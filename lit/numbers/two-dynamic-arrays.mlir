// RUN: %check-on-both-vendors
// Every empty workgroup array is the launch's dynamic memory, so a store through one shows through another.
// CHECK: 2
!shared = memref<0xi32, 3>
!cells = memref<8xi32, 3>
module attributes {gpu.container_module} {
  gpu.module @kernels {
    memref.global "private" @first : !shared
    memref.global @second : !shared
    gpu.func @k(%i: index) kernel {
      %one = arith.constant 1 : i32
      %two = arith.constant 2 : i32
      %first = memref.get_global @first : !shared
      %second = memref.get_global @second : !shared
      %a = memref.reinterpret_cast %first to offset: [0], sizes: [8], strides: [1] : !shared to !cells
      %b = memref.reinterpret_cast %second to offset: [0], sizes: [8], strides: [1] : !shared to !cells
      memref.store %one, %a[%i] : !cells
      memref.store %two, %b[%i] : !cells
      %seen = memref.load %a[%i] : !cells
      vector.print %seen : i32
      gpu.return
    }
  }
  func.func @main() {
    %c1 = arith.constant 1 : index
    %bytes = arith.constant 32 : i32
    gpu.launch_func @kernels::@k blocks in (%c1, %c1, %c1) threads in (%c1, %c1, %c1) dynamic_shared_memory_size %bytes args(%c1 : index)
    return
  }
}
