// A matrix times a vector, with 32 lanes to a row and four columns to a lane at a time.
gpu.module @kernels {
  gpu.func @matvec(%matrix: memref<1024x512xf32>, %x: memref<512xf32>, %y: memref<1024xf32>)
      kernel attributes {known_block_size = array<i32: 32, 8, 1>} {
    %c0 = arith.constant 0 : index
    %c4 = arith.constant 4 : index
    %c128 = arith.constant 128 : index
    %c512 = arith.constant 512 : index
    %zeros = arith.constant dense<0.0> : vector<4xf32>
    %lane = gpu.thread_id x
    %row = gpu.global_id y
    %first = arith.muli %lane, %c4 : index
    %sums = scf.for %k = %c0 to %c512 step %c128 iter_args(%before = %zeros) -> vector<4xf32> {
      %column = arith.addi %k, %first : index
      %a = vector.load %matrix[%row, %column] : memref<1024x512xf32>, vector<4xf32>
      %b = vector.load %x[%column] : memref<512xf32>, vector<4xf32>
      %product = arith.mulf %a, %b : vector<4xf32>
      %after = arith.addf %before, %product : vector<4xf32>
      scf.yield %after : vector<4xf32>
    }
    %mine = vector.reduction <add>, %sums : vector<4xf32> into f32
    %total = gpu.subgroup_reduce add %mine cluster(size = 32) : (f32) -> f32
    %is_first = arith.cmpi eq, %lane, %c0 : index
    scf.if %is_first {
      memref.store %total, %y[%row] : memref<1024xf32>
    }
    gpu.return
  }
}
