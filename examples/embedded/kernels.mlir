gpu.module @kernels {
  gpu.func @square(%values: memref<4xf32>) kernel {
    %i = gpu.thread_id x
    %x = memref.load %values[%i] : memref<4xf32>
    %square = arith.mulf %x, %x : f32
    memref.store %square, %values[%i] : memref<4xf32>
    gpu.return
  }
}
