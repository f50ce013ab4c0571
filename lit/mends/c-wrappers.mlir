// The device library defines this function under its own name.
// RUN: %check-mend --target=gfx942 --emit=asm
// CHECK: {{.*}}v_rndne_f32{{.*}}
gpu.module @kernels {
  func.func private @__ocml_rint_f32(f32) -> f32
  gpu.func @k(%x: f32, %out: memref<f32>) kernel {
    %rounded = func.call @__ocml_rint_f32(%x) : (f32) -> f32
    memref.store %rounded, %out[] : memref<f32>
    gpu.return
  }
}
