// A kernel in C, for gpu-link.
float sinf(float);

__attribute__((device_kernel)) void wave(float *x) {
  int i = __nvvm_read_ptx_sreg_tid_x();
  x[i] = sinf(x[i]);
}
