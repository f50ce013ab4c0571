// The inclusive prefix sums of each block's elements, in place, with 4 bytes of dynamic shared memory for each thread.
!shared = memref<?xi32, #gpu.address_space<workgroup>>

gpu.module @kernels {
  gpu.func @scan(%values: memref<?xi32>) kernel {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %zero = arith.constant 0 : i32
    %i = gpu.thread_id x
    %at = gpu.global_id x
    %size = gpu.block_dim x
    %bytes = gpu.dynamic_shared_memory : memref<?xi8, #gpu.address_space<workgroup>>
    %sums = memref.view %bytes[%c0][%size] : memref<?xi8, #gpu.address_space<workgroup>> to !shared
    %own = memref.load %values[%at] : memref<?xi32>
    %result:2 = scf.while (%sum = %own, %distance = %c1) : (i32, index) -> (i32, index) {
      %goes_on = arith.cmpi ult, %distance, %size : index
      scf.condition(%goes_on) %sum, %distance : i32, index
    } do {
    ^bb0(%sum: i32, %distance: index):
      memref.store %sum, %sums[%i] : !shared
      gpu.barrier
      %has_earlier = arith.cmpi uge, %i, %distance : index
      %earlier = scf.if %has_earlier -> i32 {
        %j = arith.subi %i, %distance : index
        %value = memref.load %sums[%j] : !shared
        scf.yield %value : i32
      } else {
        scf.yield %zero : i32
      }
      gpu.barrier
      %next = arith.addi %sum, %earlier : i32
      %twice = arith.addi %distance, %distance : index
      scf.yield %next, %twice : i32, index
    }
    memref.store %result#0, %values[%at] : memref<?xi32>
    gpu.return
  }
}
