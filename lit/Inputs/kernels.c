// Kernels in C, for either vendor.
#define KERNEL __attribute__((device_kernel, visibility("default")))

struct record { char tag; double weight; short items[5]; };
struct large { int cells[700]; };

KERNEL void nothing(void) {}
KERNEL void mixed(char a, float *out, short b, struct record record, char last) { out[a + b] = record.weight + last; }
KERNEL void large(char a, struct large large, int *out) { *out = large.cells[3] + a; }

KERNEL void staged(int *out, int i) {
  static volatile __attribute__((address_space(3), loader_uninitialized)) int shared[100];
  volatile int stack[50];
  shared[i] = stack[i] = i;
#ifdef __NVPTX__
  __syncthreads();
#endif
  *out = shared[2 * i] + stack[2 * i];
}
