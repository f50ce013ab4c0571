// C = A * B on the matrix cores. Launch 4 x 4 blocks of (subgroup size) x 2 x 2 threads.
//
// A block makes 32 x 32 of C, and each subgroup 16 x 16 of that. While one pair of tiles is multiplied, the next is
// already on its way from global memory, and then goes to the other of two stages. So each step needs one barrier.
!halves = memref<128x128xf16>
!stages = memref<2x32x32xf16, #gpu.address_space<workgroup>>
!run = vector<8xf16>
!a = !gpu.mma_matrix<16x16xf16, "AOp">
!b = !gpu.mma_matrix<16x16xf16, "BOp">
!sum = !gpu.mma_matrix<16x16xf32, "COp">

gpu.module @kernels {
  gpu.func @gemm(%a: !halves, %b: !halves, %c: memref<128x128xf32>) workgroup(%left: !stages, %right: !stages) kernel {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c4 = arith.constant 4 : index
    %c16 = arith.constant 16 : index
    %c32 = arith.constant 32 : index
    %lane = gpu.thread_id x
    %y = gpu.thread_id y
    %z = gpu.thread_id z
    %bx = gpu.block_id x
    %by = gpu.block_id y
    %top = arith.muli %by, %c32 : index
    %leftmost = arith.muli %bx, %c32 : index
    %own_row = arith.muli %z, %c16 : index
    %own_column = arith.muli %y, %c16 : index

    // The first 32 lanes of each subgroup copy eight rows of each tile, in runs of eight.
    %copies = arith.cmpi ult, %lane, %c32 : index
    %row = affine.apply affine_map<(l, y, z) -> (z * 16 + y * 8 + (l mod 32) floordiv 4)>(%lane, %y, %z)
    %column = affine.apply affine_map<(l) -> (l mod 4 * 8)>(%lane)
    %row_of_a = arith.addi %top, %row : index
    %column_of_b = arith.addi %leftmost, %column : index
    %first_a = vector.load %a[%row_of_a, %column] : !halves, !run
    %first_b = vector.load %b[%row, %column_of_b] : !halves, !run

    %zero = arith.constant 0.0 : f32
    %nothing = gpu.subgroup_mma_constant_matrix %zero : !sum
    %end:3 = scf.for %step = %c0 to %c4 step %c1
        iter_args(%before = %nothing, %from_a = %first_a, %from_b = %first_b) -> (!sum, !run, !run) {
      %stage = arith.andi %step, %c1 : index
      scf.if %copies {
        vector.store %from_a, %left[%stage, %row, %column] : !stages, !run
        vector.store %from_b, %right[%stage, %row, %column] : !stages, !run
      }
      // The last step fetches the first tiles again, which spares a branch.
      %next_column = affine.apply affine_map<(s, c) -> ((s + 1) mod 4 * 32 + c)>(%step, %column)
      %next_row = affine.apply affine_map<(s, r) -> ((s + 1) mod 4 * 32 + r)>(%step, %row)
      %next_a = vector.load %a[%row_of_a, %next_column] : !halves, !run
      %next_b = vector.load %b[%next_row, %column_of_b] : !halves, !run
      gpu.barrier
      %after = scf.for %k = %c0 to %c32 step %c16 iter_args(%partial = %before) -> !sum {
        %p = gpu.subgroup_mma_load_matrix %left[%stage, %own_row, %k] {leadDimension = 32 : index} : !stages -> !a
        %q = gpu.subgroup_mma_load_matrix %right[%stage, %k, %own_column] {leadDimension = 32 : index} : !stages -> !b
        %more = gpu.subgroup_mma_compute %p, %q, %partial : !a, !b -> !sum
        scf.yield %more : !sum
      }
      scf.yield %after, %next_a, %next_b : !sum, !run, !run
    }
    %i = arith.addi %top, %own_row : index
    %j = arith.addi %leftmost, %own_column : index
    gpu.subgroup_mma_store_matrix %end#0, %c[%i, %j] {leadDimension = 128 : index} : !sum, memref<128x128xf32>
    gpu.return
  }
}
