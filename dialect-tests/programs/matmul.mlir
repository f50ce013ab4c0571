// C = A B, in 16 x 16 tiles that are staged in workgroup memory. The sizes are multiples of 16.
!matrix = memref<?x?xf32>
!tile = memref<16x16xf32, #gpu.address_space<workgroup>>

gpu.module @kernels {
  gpu.func @matmul(%a: !matrix, %b: !matrix, %c: !matrix) workgroup(%left: !tile, %right: !tile) kernel
      attributes {known_block_size = array<i32: 16, 16, 1>} {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c16 = arith.constant 16 : index
    %zero = arith.constant 0.0 : f32
    %x = gpu.thread_id x
    %y = gpu.thread_id y
    %column = gpu.global_id x
    %row = gpu.global_id y
    %depth = memref.dim %a, %c1 : !matrix
    %total = scf.for %k = %c0 to %depth step %c16 iter_args(%sum = %zero) -> f32 {
      %kx = arith.addi %k, %x : index
      %ky = arith.addi %k, %y : index
      %from_a = memref.load %a[%row, %kx] : !matrix
      %from_b = memref.load %b[%ky, %column] : !matrix
      memref.store %from_a, %left[%y, %x] : !tile
      memref.store %from_b, %right[%y, %x] : !tile
      gpu.barrier
      %next = scf.for %i = %c0 to %c16 step %c1 iter_args(%partial = %sum) -> f32 {
        %l = memref.load %left[%y, %i] : !tile
        %r = memref.load %right[%i, %x] : !tile
        %more = math.fma %l, %r, %partial : f32
        scf.yield %more : f32
      }
      gpu.barrier
      scf.yield %next : f32
    }
    memref.store %total, %c[%row, %column] : !matrix
    gpu.return
  }
}
