// Divides each row by its root mean square, and multiplies it by the gains. Launch 8 blocks of 256 threads.
!rows = memref<8x1024xbf16>
!narrow = vector<4xbf16>
!wide = vector<4xf32>

gpu.module @kernels {
  gpu.func @rms_norm(%x: !rows, %gains: memref<1024xbf16>, %out: !rows) kernel {
    %c4 = arith.constant 4 : index
    %share = arith.constant 0.0009765625 : f32
    %epsilon = arith.constant 1.0e-6 : f32
    %row = gpu.block_id x
    %t = gpu.thread_id x
    %first = arith.muli %t, %c4 : index
    %narrow_own = vector.load %x[%row, %first] : !rows, !narrow
    %own = arith.extf %narrow_own : !narrow to !wide
    %squares = arith.mulf %own, %own : !wide
    %own_sum = vector.reduction <add>, %squares : !wide into f32
    %sum = gpu.all_reduce add %own_sum uniform {} : (f32) -> f32
    %mean = math.fma %sum, %share, %epsilon : f32
    %scale = math.rsqrt %mean : f32
    %scales = vector.broadcast %scale : f32 to !wide
    %narrow_gain = vector.load %gains[%first] : memref<1024xbf16>, !narrow
    %gain = arith.extf %narrow_gain : !narrow to !wide
    %normal = arith.mulf %own, %scales : !wide
    %gained = arith.mulf %normal, %gain : !wide
    %result = arith.truncf %gained : !wide to !narrow
    vector.store %result, %out[%row, %first] : !rows, !narrow
    gpu.return
  }
}
