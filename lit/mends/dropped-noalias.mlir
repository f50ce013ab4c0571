// A buffer that is only read, and that nothing else reaches, may be read through the constant cache.
// RUN: %check-mend --target=sm_80 --emit=asm
// CHECK: {{.*}}ld.global.nc{{.*}}
gpu.module @kernels {
  gpu.func @k(%x: memref<64xf32> {llvm.noalias}, %y: memref<64xf32> {llvm.noalias}) kernel {
    %t = gpu.thread_id x
    %value = memref.load %x[%t] : memref<64xf32>
    memref.store %value, %y[%t] : memref<64xf32>
    gpu.return
  }
}
