// Other printers give `kernel` as a property, and no count of attributions.
// RUN: %check-mend run --device=sim:sm_80
// RUN: %check-mend run --device=sim:gfx942
// CHECK: 6
module attributes {gpu.container_module} {
  gpu.module @kernels {
    "gpu.func"() <{function_type = (memref<i32>) -> (), kernel, sym_name = "sum"}> ({
    ^start(%total: memref<i32>):
      %thread = gpu.thread_id x
      %term = arith.index_cast %thread : index to i32
      %sum = gpu.all_reduce add %term uniform {} : (i32) -> i32
      memref.store %sum, %total[] : memref<i32>
      gpu.return
    }) : () -> ()
  }

  func.func @main() {
    %c1 = arith.constant 1 : index
    %c4 = arith.constant 4 : index
    %total = gpu.alloc host_shared () : memref<i32>
    gpu.launch_func @kernels::@sum blocks in (%c1, %c1, %c1) threads in (%c4, %c1, %c1) args(%total : memref<i32>)
    %sum = memref.load %total[] : memref<i32>
    vector.print %sum : i32
    return
  }
}
