// The greatest of each 2 x 2 square.
gpu.module @kernels {
  gpu.func @pool(%in: memref<1024x1024xf32>, %out: memref<512x512xf32>)
      kernel attributes {known_block_size = array<i32: 32, 8, 1>} {
    %c1 = arith.constant 1 : index
    %c2 = arith.constant 2 : index
    %x = gpu.global_id x
    %y = gpu.global_id y
    %column = arith.muli %x, %c2 : index
    %top = arith.muli %y, %c2 : index
    %bottom = arith.addi %top, %c1 : index
    %upper = vector.load %in[%top, %column] : memref<1024x1024xf32>, vector<2xf32>
    %lower = vector.load %in[%bottom, %column] : memref<1024x1024xf32>, vector<2xf32>
    %pair = arith.maxnumf %upper, %lower : vector<2xf32>
    %greatest = vector.reduction <maxnumf>, %pair : vector<2xf32> into f32
    memref.store %greatest, %out[%y, %x] : memref<512x512xf32>
    gpu.return
  }
}
