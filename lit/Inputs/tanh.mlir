// A kernel that needs ocml on AMD and libdevice on NVIDIA.
gpu.module @kernels {
  gpu.func @apply(%buffer: memref<256xf32>) kernel {
    %i = gpu.thread_id x
    %x = memref.load %buffer[%i] : memref<256xf32>
    %y = math.tanh %x : f32
    memref.store %y, %buffer[%i] : memref<256xf32>
    gpu.return
  }
}
