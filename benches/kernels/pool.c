#include "twin.h"
typedef float float2 __attribute__((ext_vector_type(2)));
KERNEL(256) pool(IN(float2) in, OUT(float) out) {
  unsigned x = BX * 32 + TX, y = BY * 8 + TY;
  const __gpu_global float2 *upper = in + y * 1024 + x;
  float2 pair = __builtin_elementwise_max(upper[0], upper[512]);
  out[y * 512 + x] = __builtin_fmaxf(pair[0], pair[1]);
}
