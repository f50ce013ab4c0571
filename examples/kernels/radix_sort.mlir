// Sorts each row of unsigned keys, one bit at a time from the lowest. Launch 2 blocks of 256 threads.
//
// In each pass the keys with the bit clear go first, and both kinds keep their order. A key's place follows from how
// many before it have the bit set, which the threads count in workgroup memory.
!keys = memref<256xi16, #gpu.address_space<workgroup>>
!counts = memref<2x256xi32, #gpu.address_space<workgroup>>

gpu.module @kernels {
  gpu.func @radix_sort(%rows: memref<2x256xi16>) workgroup(%keys: !keys, %counts: !counts) kernel {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c8 = arith.constant 8 : index
    %c255 = arith.constant 255 : index
    %first_bit = arith.constant 0 : i16
    %one = arith.constant 1 : i16
    %bits = arith.constant 16 : i16
    %row = gpu.block_id x
    %t = gpu.thread_id x
    %unsorted = memref.load %rows[%row, %t] : memref<2x256xi16>
    %sorted = scf.for %bit = %first_bit to %bits step %one iter_args(%key = %unsorted) -> i16 : i16 {
      %shifted = arith.shrui %key, %bit : i16
      %is_set = arith.trunci %shifted : i16 to i1
      %own = arith.extui %is_set : i1 to i32
      // A running sum in eight doublings, which go back and forth between two rows and end in the first.
      memref.store %own, %counts[%c0, %t] : !counts
      gpu.barrier
      %so_far = scf.for %step = %c0 to %c8 step %c1 iter_args(%sum = %own) -> i32 {
        %from = arith.andi %step, %c1 : index
        %to = arith.xori %from, %c1 : index
        %distance = arith.shli %c1, %step : index
        %has_earlier = arith.cmpi uge, %t, %distance : index
        %more = scf.if %has_earlier -> i32 {
          %other = arith.subi %t, %distance : index
          %earlier = memref.load %counts[%from, %other] : !counts
          %both = arith.addi %sum, %earlier : i32
          scf.yield %both : i32
        } else {
          scf.yield %sum : i32
        }
        memref.store %more, %counts[%to, %t] : !counts
        gpu.barrier
        scf.yield %more : i32
      }
      %all = memref.load %counts[%c0, %c255] : !counts
      %set_so_far = arith.index_cast %so_far : i32 to index
      %set_in_all = arith.index_cast %all : i32 to index
      %among_clear = arith.subi %t, %set_so_far : index
      %among_set = affine.apply affine_map<(so_far, all) -> (255 - all + so_far)>(%set_so_far, %set_in_all)
      %place = arith.select %is_set, %among_set, %among_clear : index
      memref.store %key, %keys[%place] : !keys
      gpu.barrier
      %next = memref.load %keys[%t] : !keys
      scf.yield %next : i16
    }
    memref.store %sorted, %rows[%row, %t] : memref<2x256xi16>
    gpu.return
  }
}
