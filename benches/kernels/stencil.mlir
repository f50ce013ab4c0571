// A five-point stencil on the inside of a grid.
gpu.module @kernels {
  gpu.func @stencil(%in: memref<1026x1026xf32>, %out: memref<1024x1024xf32>)
      kernel attributes {known_block_size = array<i32: 32, 8, 1>} {
    %c1 = arith.constant 1 : index
    %c2 = arith.constant 2 : index
    %half = arith.constant 0.5 : f32
    %eighth = arith.constant 0.125 : f32
    %x = gpu.global_id x
    %y = gpu.global_id y
    %x1 = arith.addi %x, %c1 : index
    %x2 = arith.addi %x, %c2 : index
    %y1 = arith.addi %y, %c1 : index
    %y2 = arith.addi %y, %c2 : index
    %above = memref.load %in[%y, %x1] : memref<1026x1026xf32>
    %left = memref.load %in[%y1, %x] : memref<1026x1026xf32>
    %middle = memref.load %in[%y1, %x1] : memref<1026x1026xf32>
    %right = memref.load %in[%y1, %x2] : memref<1026x1026xf32>
    %below = memref.load %in[%y2, %x1] : memref<1026x1026xf32>
    %two = arith.addf %above, %left : f32
    %three = arith.addf %two, %right : f32
    %around = arith.addf %three, %below : f32
    %own = arith.mulf %middle, %half : f32
    %others = arith.mulf %around, %eighth : f32
    %result = arith.addf %own, %others : f32
    memref.store %result, %out[%y, %x] : memref<1024x1024xf32>
    gpu.return
  }
}
