// Counts the low bytes of keys, first in workgroup memory.
gpu.module @kernels {
  gpu.func @histogram(%keys: memref<1048576xi32>, %counts: memref<256xi32>)
      workgroup(%own: memref<256xi32, #gpu.address_space<workgroup>>)
      kernel attributes {known_block_size = array<i32: 256, 1, 1>} {
    %zero = arith.constant 0 : i32
    %one = arith.constant 1 : i32
    %mask = arith.constant 255 : i32
    %t = gpu.thread_id x
    %i = gpu.global_id x
    memref.store %zero, %own[%t] : memref<256xi32, #gpu.address_space<workgroup>>
    gpu.barrier
    %key = memref.load %keys[%i] : memref<1048576xi32>
    %byte = arith.andi %key, %mask : i32
    %bin = arith.index_castui %byte : i32 to index
    %before = memref.atomic_rmw addi %one, %own[%bin] : (i32, memref<256xi32, #gpu.address_space<workgroup>>) -> i32
    gpu.barrier
    %count = memref.load %own[%t] : memref<256xi32, #gpu.address_space<workgroup>>
    %old = memref.atomic_rmw addi %count, %counts[%t] : (i32, memref<256xi32>) -> i32
    gpu.return
  }
}
