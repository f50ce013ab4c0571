// Replaces each row by its running sum, at any subgroup size. Launch 4 blocks of 256 threads.
!totals = memref<8xi32, #gpu.address_space<workgroup>>

gpu.module @kernels {
  // The sum of `%own` over this thread and those before it, and over the whole block. Every thread must call it.
  func.func @running_sum(%own: i32, %totals: !totals) -> (i32, i32) {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %zero = arith.constant 0 : i32
    %one = arith.constant 1 : i32
    %size = gpu.subgroup_size : index
    %width = arith.index_cast %size : index to i32
    %steps = math.cttz %width : i32
    %in_subgroup = scf.for %step = %zero to %steps step %one iter_args(%sum = %own) -> i32 : i32 {
      %distance = arith.shli %one, %step : i32
      %earlier, %is_there = gpu.shuffle up %sum, %distance, %width : i32
      %term = arith.select %is_there, %earlier, %zero : i32
      %more = arith.addi %sum, %term : i32
      scf.yield %more : i32
    }
    %lane = gpu.lane_id
    %last = arith.subi %size, %c1 : index
    %is_last = arith.cmpi eq, %lane, %last : index
    %subgroup = gpu.subgroup_id : index
    scf.if %is_last {
      memref.store %in_subgroup, %totals[%subgroup] : !totals
    }
    gpu.barrier
    %subgroups = gpu.num_subgroups : index
    %sums:2 = scf.for %other = %c0 to %subgroups step %c1 iter_args(%sum = %in_subgroup, %all = %zero) -> (i32, i32) {
      %total = memref.load %totals[%other] : !totals
      %is_earlier = arith.cmpi ult, %other, %subgroup : index
      %term = arith.select %is_earlier, %total, %zero : i32
      %more = arith.addi %sum, %term : i32
      %more_of_all = arith.addi %all, %total : i32
      scf.yield %more, %more_of_all : i32, i32
    }
    return %sums#0, %sums#1 : i32, i32
  }

  gpu.func @scan(%rows: memref<4x256xi32>) workgroup(%totals: !totals) kernel {
    %row = gpu.block_id x
    %t = gpu.thread_id x
    %own = memref.load %rows[%row, %t] : memref<4x256xi32>
    %sum, %all = func.call @running_sum(%own, %totals) : (i32, !totals) -> (i32, i32)
    memref.store %sum, %rows[%row, %t] : memref<4x256xi32>
    gpu.return
  }
}
