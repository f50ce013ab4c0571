// Counts each byte value, first in a block's own memory. Blocks have 256 threads.
!bins = memref<256xi32, #gpu.address_space<workgroup>>

gpu.module @kernels {
  gpu.func @histogram(%bytes: memref<?xi8>, %counts: memref<256xi32>) workgroup(%own: !bins) kernel {
    %c0 = arith.constant 0 : index
    %zero = arith.constant 0 : i32
    %one = arith.constant 1 : i32
    %bin = gpu.thread_id x
    %first = gpu.global_id x
    %threads = gpu.block_dim x
    %blocks = gpu.grid_dim x
    %stride = arith.muli %threads, %blocks : index
    %size = memref.dim %bytes, %c0 : memref<?xi8>
    memref.store %zero, %own[%bin] : !bins
    gpu.barrier
    scf.for %i = %first to %size step %stride {
      %byte = memref.load %bytes[%i] : memref<?xi8>
      %index = arith.index_castui %byte : i8 to index
      %before = memref.atomic_rmw addi %one, %own[%index] : (i32, !bins) -> i32
    }
    gpu.barrier
    %count = memref.load %own[%bin] : !bins
    %before = memref.atomic_rmw addi %count, %counts[%bin] : (i32, memref<256xi32>) -> i32
    gpu.return
  }
}
