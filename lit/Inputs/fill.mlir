// größe: a kernel that needs no device library.
gpu.module @kernels {
  gpu.func @fill(%out: memref<256xf32>, %value: f32) kernel {
    %i = gpu.global_id x
    memref.store %value, %out[%i] : memref<256xf32>
    gpu.return
  }
}
