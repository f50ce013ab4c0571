// Threads that work together, and every way to reach memory. It runs as 3 blocks of 8 x 6 x 2 threads, and each part
// fills a row of `out`.

typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned u32;
typedef unsigned long u64;
#define VECTOR(T, N) typedef T T##x##N __attribute__((ext_vector_type(N)));
VECTOR(u8, 4) VECTOR(u16, 2) VECTOR(short, 2) VECTOR(u32, 2) VECTOR(u32, 3) VECTOR(u32, 4) VECTOR(u32, 8)

#ifdef __NVPTX__
#define REGISTER(name, axis) \
  (axis == 0 ? __nvvm_read_ptx_sreg_##name##_x() : axis == 1 ? __nvvm_read_ptx_sreg_##name##_y() : __nvvm_read_ptx_sreg_##name##_z())
#define get_local_id(axis) REGISTER(tid, axis)
#define get_local_size(axis) REGISTER(ntid, axis)
#define get_group_id(axis) REGISTER(ctaid, axis)
#define get_num_groups(axis) REGISTER(nctaid, axis)
#define barrier(flags) __syncthreads()
#else
// From ROCm's library, or from blocks_on_host.c.
#define BUILT_IN __attribute__((overloadable, convergent))
BUILT_IN u64 get_local_id(u32), BUILT_IN get_local_size(u32), BUILT_IN get_group_id(u32), BUILT_IN get_num_groups(u32);
BUILT_IN void barrier(u32);
#endif

enum { THREADS = 96, ALL = 3 * THREADS, BOTH_MEMORIES = 3 };
#define MEET barrier(BOTH_MEMORIES)
#define ROW(number) out[number * ALL + id]
#define ATOMIC(operation, place, value) __atomic_fetch_##operation(place, value, __ATOMIC_RELAXED)

struct __attribute__((packed)) odd { u8 tag; u32 word; u16 pair; u64 wide; };
constant u16 table[8] = {3, 1, 4, 1, 5, 9, 2, 6};

__attribute__((noinline)) static u32 bump(u32 *anywhere) { return ++*anywhere; }

// Passes a value of type T to the thread at the other end of the block.
#define MIRROR(T, value) ({ \
  MEET; \
  ((local T *)tile)[t] = value; \
  MEET; \
  ((local T *)tile)[THREADS - 1 - t]; \
})

// Every thread updates each cell, in an order that does not matter.
#define UPDATE(cells, space) \
  ATOMIC(add, &cells[0], x), ATOMIC(sub, &cells[1], x), ATOMIC(or, &cells[2], x & 0x01010100 << t % 8); \
  ATOMIC(xor, &cells[3], x), ATOMIC(max, &cells[4], x), ATOMIC(min, (space int *)&cells[5], (int)x); \
  ATOMIC(add, (space u64 *)&cells[6], (u64)x << 9), ATOMIC(max, (space long *)&cells[8], (long)x << 32); \
  ATOMIC(add, (space float *)&cells[10], (float)(x & 63)), ATOMIC(add, (space u8 *)&cells[11] + t % 4, (u8)x); \
  ATOMIC(add, (space double *)&cells[12], (double)x), ATOMIC(xor, (space u16 *)&cells[14] + t % 2, (u16)x); \
  ATOMIC(add, &cells[16 + x % 8], 1), ATOMIC(max, (space float *)&cells[15], (float)x)

kernel void run(global const u32 *in, global u32 *out) {
  local u32x4 tile[THREADS];
  local u32 *words = (local u32 *)tile;
  u32 t = get_local_id(0) + get_local_size(0) * (get_local_id(1) + get_local_size(1) * get_local_id(2));
  u32 block = get_group_id(0), id = block * THREADS + t, x = in[id];
  ROW(0) = get_num_groups(0) << 24 | get_local_size(2) << 16 | get_local_id(1) << 8 | get_local_id(2);

  ROW(1) = MIRROR(char, x);
  ROW(2) = MIRROR(short, x);
  ROW(3) = MIRROR(u64, (u64)x * x) >> 20;
  u32x3 three = MIRROR(u32x3, ((u32x3){x, t, id}));
  u32x4 four = MIRROR(u32x4, ((global const u32x4 *)in)[id]);
  ROW(4) = three.x * three.y - three.z + (four.x ^ four.w) * four.y - four.z;
  ROW(5) = words[t] - words[t + 64] + 3 * words[t + 1] + ((local u64 *)tile)[t / 2] - ((local u64 *)tile)[t / 2 + 128];
  ROW(6) = __builtin_astype(((shortx2){((local char *)tile)[t], ((local short *)tile)[3 * t]}), u32);

  MEET;
  words[t] = x;
  for (u32 step = 1; step < THREADS; step *= 2) {
    MEET;
    u32 before = t >= step ? words[t - step] : 0;
    MEET;
    words[t] += before;
  }
  ROW(7) = words[t];

  global const u8 *bytes = (global const u8 *)in;
  ROW(8) = bytes[id] + ((global const char *)in)[2 * id] + ((global const short *)in)[id] * ((global const u16 *)in)[id + 1];
  ROW(9) = __builtin_astype(((u16x2){bytes[3 * id], ((global const u16 *)in)[5 * id]}), u32);
  struct odd odd = ((global const struct odd *)in)[id];
  ROW(10) = odd.tag + odd.word * odd.pair + (odd.wide >> 13);
  ((global struct odd *)&out[11 * ALL])[id / 4].word = ((global const struct odd *)in)[id / 4].wide;
  ((global u8 *)&ROW(12))[t % 2] = x >> 16, ((global u16 *)&ROW(12))[1] = x >> 16;
  u32x8 same = ((global const u32x8 *)in)[block];
  ROW(13) = same.s0 + same.s3 * same.s7 + bytes[block + 1] + table[block] + table[x % 8];

  u32 own[3] = {x, t, id};
  MEET;
  ROW(14) = x;
  ROW(15) = bump(t % 3 == 0 ? (u32 *)&own[x % 3] : t % 3 == 1 ? (u32 *)&words[t] : (u32 *)&ROW(14));
  ROW(16) = own[0] + own[1] * own[2] + words[t];
  u8 copy[40];
  __builtin_memcpy(copy, bytes + id, sizeof copy);
  copy[x % 40] = t;
  ROW(17) = copy[t % 40] << 8 | copy[39 - t % 40];

  MEET;
  words[t] = 0;
  MEET;
  UPDATE(words, local);
  MEET;
  ROW(18) = words[t];
  global u32 *cells = &out[19 * ALL];
  UPDATE(cells, global);
  u32 *either = t % 2 ? (u32 *)&out[20 * ALL] : (u32 *)&words[THREADS + 1];
  if (t == 0) words[THREADS] = words[THREADS + 1] = 0;
  MEET;
  ATOMIC(add, either, x);
  // Each thread draws another ticket, so the sum of their squares is always the same.
  u32 ticket = ATOMIC(add, &words[THREADS], 1);
  ATOMIC(add, &out[21 * ALL], ticket * ticket);
  MEET;
  ROW(22) = words[THREADS + 1];
  ROW(23) = __atomic_exchange_n(&ROW(13), x, __ATOMIC_RELAXED);
}
