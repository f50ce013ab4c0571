// Flash attention: softmax(Q * K^T / 4) * V, with no matrix of scores. Launch 2 blocks of 64 threads.
//
// Each thread has one query. Keys and values pass through workgroup memory 64 at a time, and whenever a greater score
// turns up, what has been summed so far is scaled down to it.
!matrix = memref<128x16xf16>
!tile = memref<64x16xf16, #gpu.address_space<workgroup>>
!halves = vector<16xf16>
!row = vector<16xf32>

gpu.module @kernels {
  gpu.func @attention(%q: !matrix, %k: !matrix, %v: !matrix, %out: !matrix) workgroup(%keys: !tile, %values: !tile) kernel {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c64 = arith.constant 64 : index
    %c128 = arith.constant 128 : index
    %zero = arith.constant 0.0 : f32
    %zeros = arith.constant dense<0.0> : !row
    %lowest = arith.constant 0xFF800000 : f32
    %quarter = arith.constant 0.25 : f32
    %t = gpu.thread_id x
    %i = gpu.global_id x
    %narrow_query = vector.load %q[%i, %c0] : !matrix, !halves
    %query = arith.extf %narrow_query : !halves to !row

    %all:3 = scf.for %first = %c0 to %c128 step %c64
        iter_args(%top0 = %lowest, %total0 = %zero, %sum0 = %zeros) -> (f32, f32, !row) {
      %own = arith.addi %first, %t : index
      %own_key = vector.load %k[%own, %c0] : !matrix, !halves
      %own_value = vector.load %v[%own, %c0] : !matrix, !halves
      vector.store %own_key, %keys[%t, %c0] : !tile, !halves
      vector.store %own_value, %values[%t, %c0] : !tile, !halves
      gpu.barrier
      %tile:3 = scf.for %j = %c0 to %c64 step %c1
          iter_args(%top = %top0, %total = %total0, %sum = %sum0) -> (f32, f32, !row) {
        %narrow_key = vector.load %keys[%j, %c0] : !tile, !halves
        %narrow_value = vector.load %values[%j, %c0] : !tile, !halves
        %key = arith.extf %narrow_key : !halves to !row
        %value = arith.extf %narrow_value : !halves to !row
        %products = arith.mulf %query, %key : !row
        %dot = vector.reduction <add>, %products : !row into f32
        %score = arith.mulf %dot, %quarter : f32
        %new_top = arith.maxnumf %top, %score : f32
        %drop = arith.subf %top, %new_top : f32
        %below = arith.subf %score, %new_top : f32
        %fade = math.exp %drop : f32
        %weight = math.exp %below : f32
        %new_total = math.fma %total, %fade, %weight : f32
        %fades = vector.broadcast %fade : f32 to !row
        %weights = vector.broadcast %weight : f32 to !row
        %faded = arith.mulf %sum, %fades : !row
        %new_sum = vector.fma %weights, %value, %faded : !row
        scf.yield %new_top, %new_total, %new_sum : f32, f32, !row
      }
      gpu.barrier
      scf.yield %tile#0, %tile#1, %tile#2 : f32, f32, !row
    }
    %totals = vector.broadcast %all#1 : f32 to !row
    %mean = arith.divf %all#2, %totals : !row
    %result = arith.truncf %mean : !row to !halves
    vector.store %result, %out[%i, %c0] : !matrix, !halves
    gpu.return
  }
}
