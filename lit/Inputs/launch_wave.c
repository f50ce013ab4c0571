// Launches the example crate's `wave` from the first file that opens: once rightly, and once with too short an output.
#include <math.h>
#include <stdint.h>
#include <stdio.h>

void *mgpuModuleLoad(void *, size_t), *mgpuModuleGetFunction(void *, const char *);
void mgpuLaunchKernel(void *, long, long, long, long, long, long, int, void *, void **, void **, size_t);

int main(int count, char **paths) {
  static char image[1 << 22];
  FILE *file = fopen(paths[1], "rb") ?: fopen(paths[2], "rb");
  void *wave = mgpuModuleGetFunction(mgpuModuleLoad(image, fread(image, 1, sizeof image, file)), "wave");
  float a = 3, x[100], out[100], *from = x, *to = out;
  size_t size = 100, room = 100, right = 0;
  void *arguments[] = {&a, &from, &size, &to, &room};
  for (int i = 0; i < 100; i++)
    x[i] = i / 50.0f;
  mgpuLaunchKernel(wave, 2, 1, 1, 64, 1, 1, 0, 0, arguments, 0, 5);
  for (int i = 0; i < 100; i++)
    right += fabs(out[i] - (3 * sin(x[i]) + exp(x[i]))) < 1e-5;
  printf("%zu of 100 are right\n", right);
  room = 99;
  mgpuLaunchKernel(wave, 2, 1, 1, 64, 1, 1, 0, 0, arguments, 0, 5);
}
