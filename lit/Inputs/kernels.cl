// Kernels with every kind of argument and resource, for objects that another compiler made.
typedef struct { char tag; double weight; short items[5]; } Record;
typedef struct { int cells[700]; } Large;

kernel void nothing(void) {}

__attribute__((reqd_work_group_size(32, 4, 1), work_group_size_hint(16, 2, 1), vec_type_hint(float4)))
kernel void mixed(char a, global const float *restrict in, short b, Record record, float4 v, global volatile float *out,
                  local int *scratch, constant int *table, char last) {
  scratch[a] = table[b];
  out[last] = in[scratch[b]] + record.weight + record.items[a] + v.y;
}

kernel void large(char a, Large large, global int *out) { *out = large.cells[a]; }

kernel void images(read_only image2d_t image, sampler_t sampler, global int *out) { *out = 1; }

kernel void hidden(global int *out, int i) {
  local volatile int shared[1000];
  volatile int stack[50];
  shared[i] = stack[i] = ((constant int *)__builtin_amdgcn_implicitarg_ptr())[i];
  *out = shared[2 * i] + stack[2 * i];
}
