#include "twin.h"
KERNEL(256) stencil(IN(float) in, OUT(float) out) {
  int x = BX * 32 + TX, y = BY * 8 + TY;
  const __gpu_global float *at = in + (y + 1) * 1026 + x + 1;
  out[y * 1024 + x] = at[0] * 0.5f + (at[-1026] + at[-1] + at[1] + at[1026]) * 0.125f;
}
