// Calls classifier.mlir, compiled with `--emit=host-object`. With no weights and equal biases, every class is as likely.
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

// A memref of rank 1, and one of rank 2.
typedef struct { float *allocated, *aligned; int64_t offset, sizes[1], strides[1]; } Vector;
typedef struct { float *allocated, *aligned; int64_t offset, sizes[2], strides[2]; } Matrix;

void _mlir_ciface_main(Matrix *result, Matrix *x, Matrix *w, Vector *b);

// From libgpu_opt_mgpu.so. With no stream, each waits for its work.
void *mgpuMemAlloc(size_t size, void *stream, bool is_shared);
void mgpuMemFree(void *memory, void *stream);
void mgpuMemcpy(void *to, const void *from, size_t size, void *stream);

static float *upload(const float *numbers, size_t size) {
  float *memory = mgpuMemAlloc(size, NULL, false);
  mgpuMemcpy(memory, numbers, size, NULL);
  return memory;
}

int main(void) {
  static float x[2][64], w[64][48], b[48], chances[2][48];
  float *on_device[] = {upload(x[0], sizeof x), upload(w[0], sizeof w), upload(b, sizeof b)};
  Matrix inputs = {on_device[0], on_device[0], 0, {2, 64}, {64, 1}};
  Matrix weights = {on_device[1], on_device[1], 0, {64, 48}, {48, 1}};
  Vector biases = {on_device[2], on_device[2], 0, {48}, {1}};
  Matrix result;
  _mlir_ciface_main(&result, &inputs, &weights, &biases);
  mgpuMemcpy(chances, result.aligned, sizeof chances, NULL);
  mgpuMemFree(result.allocated, NULL);
  printf("%d rows, 1 in %g\n", (int)result.sizes[0], 1 / chances[1][47]);
}
