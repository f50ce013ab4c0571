// Widens MXFP4 weights: eight 4-bit floats to a word, and one power of two for each 32. Launch 4 blocks of 128 threads.
gpu.module @kernels {
  gpu.func @dequantize(%words: memref<512xi32>, %scales: memref<128xi8>, %out: memref<512x8xbf16>) kernel {
    %c0 = arith.constant 0 : index
    %c4 = arith.constant 4 : index
    %i = gpu.global_id x
    %word = vector.load %words[%i] : memref<512xi32>, vector<1xi32>
    %weights = vector.bitcast %word : vector<1xi32> to vector<8xf4E2M1FN>
    %group = arith.divui %i, %c4 : index
    %byte = memref.load %scales[%group] : memref<128xi8>
    %scale = arith.bitcast %byte : i8 to f8E8M0FNU
    %each = vector.broadcast %scale : f8E8M0FNU to vector<8xf8E8M0FNU>
    %wide = arith.scaling_extf %weights, %each : vector<8xf4E2M1FN>, vector<8xf8E8M0FNU> to vector<8xbf16>
    vector.store %wide, %out[%i, %c0] : memref<512x8xbf16>, vector<8xbf16>
    gpu.return
  }
}
