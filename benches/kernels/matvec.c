#include "twin.h"
KERNEL(256) matvec(IN(float4) matrix, IN(float4) x, OUT(float) y) {
  unsigned row = BY * 8 + TY;
  float4 sums = 0;
  for (unsigned k = 0; k < 128; k += 32) sums += matrix[row * 128 + k + TX] * x[k + TX];
  float total = sum_of_32_lanes(sums[0] + sums[1] + sums[2] + sums[3]);
  if (TX == 0) y[row] = total;
}
