// On AMD the dynamic part starts where the static part ends, so 6 static bytes are padded to 16.
// RUN: gpu-opt %s --target=gfx942 --emit=object -o %t && llvm-readelf --notes %t | FileCheck %s
// CHECK: .group_segment_fixed_size: 16

!Bytes = memref<?xi8, #gpu.address_space<workgroup>>
!Floats = memref<4xf32, #gpu.address_space<workgroup>>
gpu.module @kernels {
  gpu.func @k(%h: f16, %v: vector<4xf32>, %out: memref<f16>) workgroup(%small: memref<3xf16, 3>) kernel {
    %c0 = arith.constant 0 : index
    %t = gpu.thread_id x
    %bytes = gpu.dynamic_shared_memory : !Bytes
    %floats = memref.view %bytes[%c0][] : !Bytes to !Floats
    vector.store %v, %floats[%c0] : !Floats, vector<4xf32>
    memref.store %h, %small[%t] : memref<3xf16, 3>
    gpu.barrier
    %first = memref.load %small[%c0] : memref<3xf16, 3>
    memref.store %first, %out[] : memref<f16>
    gpu.return
  }
}
