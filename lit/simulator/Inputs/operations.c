// Evaluates the functions of operations.h, on either vendor's GPU or on the host. Python picks each one's inputs.

typedef signed char i8;
typedef unsigned char u8;
typedef short i16;
typedef unsigned short u16;
typedef int i32;
typedef unsigned u32;
typedef long i64;
typedef unsigned long u64;
typedef __int128 i128;
typedef unsigned __int128 u128;
typedef _Float16 f16;
typedef float f32;
typedef double f64;
#define VECTOR(T, N) typedef T T##x##N __attribute__((ext_vector_type(N)));
VECTOR(i8, 4) VECTOR(u8, 4) VECTOR(i16, 2) VECTOR(u16, 2) VECTOR(u32, 2) VECTOR(u32, 16) VECTOR(f16, 2) VECTOR(f32, 2)

#define APART static __attribute__((noinline))

static u32 collatz(u32 n) {
  u32 steps = 0;
  for (; n != 1; steps++) n = n & 1 ? 3 * n + 1 : n / 2;
  return steps;
}

static u32 branch(u32 a, u32 b, u32 c) {
  for (u32 i = 0; i < (c & 7); i++) {
    switch ((a + i) % 7) {
    case 0: b += c; break;
    case 1: b ^= b >> 3; continue;
    case 2: if (b & 1) return b;
    case 3: b *= 5; break;
    case 5: b -= a; break;
    }
    a += b & 3;
  }
  return a - b;
}

APART u32 fibonacci(u32 n) { return n < 2 ? n : fibonacci(n - 1) + 3 * fibonacci(n - 2); }
APART u32 twice(u32 n) { return 2 * n; }
APART u32 square(u32 n) { return n * n; }
static u32 (*const steps[])(u32) = {twice, square, twice};
static const u8 primes[] = {2, 3, 5, 7, 11, 13, 17, 19};
static const i16 squares[] = {0, -1, 4, -9, 16, -25, 36, -49};
static const char *const words[] = {"one", "two", "three"};

static u32 sort_on_stack(u32 a, u32 b, u32 c) {
  i16 items[70];
  u32 count = 3 + c % 5;
  for (u32 i = 0; i < count; i++) {
    u32 place = i;
    for (a = a * 1664525 + b; place > 0 && items[place - 1] > (i16)a; place--) items[place] = items[place - 1];
    items[place] = a;
  }
  return items[b % count];
}

struct record { u8 tag; u64 cells[9]; u16 last; };

APART struct record make_record(u64 a, u64 b, u64 c) {
  struct record record;
  record.tag = a, record.last = b;
  for (u32 i = 0; i < 9; i++) record.cells[i] = c + i * a;
  return record;
}

APART u64 weigh(struct record record) { return record.cells[record.tag % 9] - record.last; }

static u32 pick(u32 a, u32 b, u32 c) {
  u32x16 cells = (u32x16){1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16} * c;
  cells[a % 16] = b;
  return cells[b % 16];
}

#define F(NAME, T, RESULT) \
  static u64 NAME##_##T(const u64 *inputs) { \
    T a, b, c; \
    __builtin_memcpy_inline(&a, inputs, sizeof a); \
    __builtin_memcpy_inline(&b, inputs + 1, sizeof b); \
    __builtin_memcpy_inline(&c, inputs + 2, sizeof c); \
    __auto_type result = RESULT; \
    u64 bits = 0; \
    __builtin_memcpy_inline(&bits, &result, sizeof result); \
    return bits; \
  }
#include "operations.h"
#undef F

static u64 evaluate(u32 function, const u64 *inputs) {
  switch (function) {
#define F(NAME, T, RESULT) case __COUNTER__: return NAME##_##T(inputs);
#include "operations.h"
#undef F
  }
  return 0;
}

#if defined(__NVPTX__)
#define THREAD __nvvm_read_ptx_sreg_tid_x()
#define BLOCK(axis) __nvvm_read_ptx_sreg_ctaid_##axis()
#elif defined(__AMDGPU__)
#define THREAD __builtin_amdgcn_workitem_id_x()
#define BLOCK(axis) __builtin_amdgcn_workgroup_id_##axis()
#endif

#ifdef THREAD
// A block for each function and a thread for each input; or, if UNIFORM, a block for each input too.
__attribute__((device_kernel, visibility("default"))) void run(const u64 *restrict inputs, u64 *restrict results, u32 count) {
  u32 at = BLOCK(x) * count + (UNIFORM ? BLOCK(y) : THREAD);
  results[at] = evaluate(BLOCK(x), inputs + 3 * at);
}
#else
#define F(NAME, T, RESULT) "," #NAME " " #T
const char names[] =
#include "operations.h"
;
#undef F

#define KIND(x) _Generic(x, f16: 2, f16x2: 2, f32: 4, f32x2: 4, f64: 8, default: 0)
// For each function, the bytes of each float in its result, or 0 if it has none.
void float_sizes(u8 *sizes) {
#define F(NAME, T, RESULT) { T a, b, c; *sizes++ = KIND(RESULT); }
#include "operations.h"
}

void run(const u64 *inputs, u64 *results, u32 functions, u32 count) {
  for (u32 at = 0; at < functions * count; at++) results[at] = evaluate(at / count, inputs + 3 * at);
}
#endif
