gpu.module @kernels {
  gpu.func @scale(%in: memref<?xf32>, %out: memref<?xf32>, %at: index, %a: f32) kernel {
    %t = gpu.thread_id x
    %i = arith.muli %t, %at : index
    %x = vector.load %in[%i] : memref<?xf32>, vector<4xf32>
    %factors = vector.broadcast %a : f32 to vector<4xf32>
    %product = arith.mulf %x, %factors : vector<4xf32>
    %sum = arith.addf %product, %factors : vector<4xf32>
    vector.store %sum, %out[%i] : memref<?xf32>, vector<4xf32>
    gpu.return
  }
  gpu.func @count(%sums: memref<?xf32>, %a: f32) kernel {
    %t = gpu.thread_id x
    %grown = math.exp %a : f32
    %old = memref.atomic_rmw addf %grown, %sums[%t] : (f32, memref<?xf32>) -> f32
    gpu.return
  }
  // It has about 100 values live at once.
  gpu.func @hungry(%x: memref<?xvector<96xf32>>) kernel attributes {known_block_size = array<i32: 64, 1, 1>} {
    %t = gpu.thread_id x
    %all = memref.load %x[%t] : memref<?xvector<96xf32>>
    gpu.barrier
    %b = gpu.block_id x
    %there = arith.addi %t, %b : index
    memref.store %all, %x[%there] : memref<?xvector<96xf32>>
    gpu.return
  }
}
