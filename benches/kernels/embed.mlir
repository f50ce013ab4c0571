// Copies each token's row of a table, eight halves to a thread.
gpu.module @kernels {
  gpu.func @embed(%tokens: memref<1024xi32>, %table: memref<4096x1024xf16>, %out: memref<1024x1024xf16>)
      kernel attributes {known_block_size = array<i32: 128, 1, 1>} {
    %c8 = arith.constant 8 : index
    %t = gpu.thread_id x
    %position = gpu.block_id x
    %token = memref.load %tokens[%position] : memref<1024xi32>
    %row = arith.index_castui %token : i32 to index
    %column = arith.muli %t, %c8 : index
    %halves = vector.load %table[%row, %column] : memref<4096x1024xf16>, vector<8xf16>
    vector.store %halves, %out[%position, %column] : memref<1024x1024xf16>, vector<8xf16>
    gpu.return
  }
}
