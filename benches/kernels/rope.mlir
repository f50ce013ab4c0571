// Rotary embedding: turns each pair of a head's halves by its position's angle. A block takes four heads of one position.
gpu.module @kernels {
  gpu.func @rope(%x: memref<1024x16x128xf16>, %cosines: memref<1024x64xf32>, %sines: memref<1024x64xf32>)
      kernel attributes {known_block_size = array<i32: 64, 4, 1>} {
    %c64 = arith.constant 64 : index
    %low = gpu.thread_id x
    %high = arith.addi %low, %c64 : index
    %position = gpu.block_id x
    %head = gpu.global_id y
    %cosine = memref.load %cosines[%position, %low] : memref<1024x64xf32>
    %sine = memref.load %sines[%position, %low] : memref<1024x64xf32>
    %a16 = memref.load %x[%position, %head, %low] : memref<1024x16x128xf16>
    %b16 = memref.load %x[%position, %head, %high] : memref<1024x16x128xf16>
    %a = arith.extf %a16 : f16 to f32
    %b = arith.extf %b16 : f16 to f32
    %ac = arith.mulf %a, %cosine : f32
    %bs = arith.mulf %b, %sine : f32
    %bc = arith.mulf %b, %cosine : f32
    %as = arith.mulf %a, %sine : f32
    %first = arith.subf %ac, %bs : f32
    %second = arith.addf %bc, %as : f32
    %first16 = arith.truncf %first : f32 to f16
    %second16 = arith.truncf %second : f32 to f16
    memref.store %first16, %x[%position, %head, %low] : memref<1024x16x128xf16>
    memref.store %second16, %x[%position, %head, %high] : memref<1024x16x128xf16>
    gpu.return
  }
}
