// The name has a space in it.
// RUN: %check-mend --target=gfx942 --emit=asm
// CHECK: .amdhsa_kernel "a b"
gpu.module @kernels {
  gpu.func @"a b"() kernel {
    gpu.return
  }
}
