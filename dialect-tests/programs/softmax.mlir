// The softmax of each row, in place, with a block for a row and a thread for an element.
gpu.module @kernels {
  gpu.func @softmax(%rows: memref<?x?xf32>) kernel {
    %row = gpu.block_id x
    %column = gpu.thread_id x
    %x = memref.load %rows[%row, %column] : memref<?x?xf32>
    %largest = gpu.all_reduce maxnumf %x uniform {} : (f32) -> f32
    %shifted = arith.subf %x, %largest : f32
    %power = math.exp %shifted : f32
    %sum = gpu.all_reduce add %power uniform {} : (f32) -> f32
    %result = arith.divf %power, %sum : f32
    memref.store %result, %rows[%row, %column] : memref<?x?xf32>
    gpu.return
  }
}
