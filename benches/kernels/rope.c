#include "twin.h"
KERNEL(256) rope(OUT(half) x, IN(float) cosines, IN(float) sines) {
  __gpu_global half *pair = x + (BX * 16 + BY * 4 + TY) * 128 + TX;
  float cosine = cosines[BX * 64 + TX], sine = sines[BX * 64 + TX], a = pair[0], b = pair[64];
  pair[0] = a * cosine - b * sine;
  pair[64] = b * cosine + a * sine;
}
