// Copies the first tile of 32 x 32 through a tensor map, and stores its diagonal.
!tile = memref<32x32xf32, #gpu.address_space<workgroup>>
!map = !nvgpu.tensormap.descriptor<tensor = !tile, swizzle = none, l2promo = none, oob = zero, interleave = none>
!barrier = !nvgpu.mbarrier.group<memorySpace = #gpu.address_space<workgroup>>
gpu.module @kernels {
  gpu.func @diagonal(%map: !map, %out: memref<32xf32>) workgroup(%tile: !tile) kernel {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %bytes = arith.constant 4096 : index
    %even = arith.constant false
    %t = gpu.thread_id x
    %arrived = nvgpu.mbarrier.create -> !barrier
    %leads = arith.cmpi eq, %t, %c0 : index
    scf.if %leads {
      nvgpu.mbarrier.init %arrived[%c0], %c1 : !barrier
      nvgpu.mbarrier.arrive.expect_tx %arrived[%c0], %bytes : !barrier
      nvgpu.tma.async.load %map[%c0, %c0], %arrived[%c0] to %tile : !map, !barrier -> !tile
    }
    gpu.barrier
    nvgpu.mbarrier.try_wait.parity %arrived[%c0], %even, %bytes : !barrier
    %v = memref.load %tile[%t, %t] : !tile
    memref.store %v, %out[%t] : memref<32xf32>
    gpu.return
  }
}
