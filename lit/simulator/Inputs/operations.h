// Small functions of three values, which mean the same on a GPU and on the host. `F(NAME, TYPE, RESULT)` makes one.
// Nothing here is undefined, or left to the implementation, for any value.

#define BITS(T) (8 * sizeof(T))
#define LESSER(x, y) ((x) < (y) ? (x) : (y))
#define GREATER(x, y) ((x) > (y) ? (x) : (y))
#define DIVISOR(T) (b == 0 || b == (T)-1 ? (T)7 : b)
#define AMOUNT(T) (b & (BITS(T) - 1))
#define COMPARISONS(x, y) ((x < y) | (x <= y) << 1 | (x == y) << 2 | (x != y) << 3 | (x >= y) << 4 | (x > y) << 5)

// U is T's unsigned twin, and W is twice as wide.
#define INTEGER(T, U, W) \
  F(add, T, (T)(a + b)) \
  F(subtract, T, (T)(a - b)) \
  F(add_three, T, (T)(a + b + c)) \
  F(multiply, T, (T)(a * b)) \
  F(multiply_add, T, (T)(a * b + c)) \
  F(multiply_high, T, (T)((W)a * b >> BITS(T))) \
  F(multiply_wide, T, (u64)((W)a * b + c)) \
  F(divide, T, (T)(a / DIVISOR(T))) \
  F(remainder, T, (T)(a % DIVISOR(T))) \
  F(divide_by_constant, T, (T)(a / 13 + b % 10)) \
  F(shift_left, T, (T)((U)a << AMOUNT(T))) \
  F(shift_right, T, (T)(a >> AMOUNT(T))) \
  F(shift_add, T, (T)(((U)a << 2) + b) ^ (T)((U)(a + c) << 3)) \
  F(shift_or, T, (T)((U)a << 5 | b)) \
  F(funnel, T, (T)(((W)(U)a << BITS(T) | (U)c) >> AMOUNT(T))) \
  F(field, T, (T)(a >> 3 & 15) + (T)((T)((U)c << 2) >> 4)) \
  F(field_at, T, (T)((U)a >> (b & 3) & (((U)1 << (c & 3)) - 1))) \
  F(insert, T, (T)((a & c) | (b & ~c))) \
  F(logic, T, (T)(~(a & b) ^ ~(b | c))) \
  F(logic_of_three, T, (T)((a | b | c) + (a ^ b ^ c) + ((a & b) | c))) \
  F(logic_inverted, T, (T)((a | ~b) + ~(a ^ c) + (b & ~c))) \
  F(set_bit, T, (T)((a | (U)1 << AMOUNT(T)) & ~((U)1 << (c & 7)))) \
  F(least, T, (T)LESSER(LESSER(a, b), c)) \
  F(greatest, T, (T)GREATER(GREATER(a, b), c)) \
  F(median, T, (T)GREATER(LESSER(a, b), LESSER(GREATER(a, b), c))) \
  F(least_of_greatest, T, (T)(LESSER(GREATER(a, b), c) + GREATER(LESSER(a, c), b))) \
  F(clamp, T, (T)LESSER(GREATER(a, 3), 100)) \
  F(distance, T, (T)(GREATER(a, b) - LESSER(a, b) + c)) \
  F(magnitude, T, (T)(a < 0 ? -a : a)) \
  F(compare, T, COMPARISONS(a, b)) \
  F(compare_with_constant, T, COMPARISONS(a, 100)) \
  F(choose, T, (T)(a & 8 ? b : c)) \
  F(count, T, __builtin_popcountg((U)a) | __builtin_clzg((U)a, 99) << 8 | __builtin_ctzg((U)a, 99) << 16) \
  F(reverse, T, __builtin_elementwise_bitreverse((U)a)) \
  F(overflows, T, __builtin_add_overflow(a, b, &c) + 2 * __builtin_sub_overflow(a, b, &c) + 4 * __builtin_mul_overflow(a, b, &c)) \
  F(saturating_add, T, (T)__builtin_elementwise_add_sat(a, b)) \
  F(saturating_subtract, T, (T)__builtin_elementwise_sub_sat(a, b)) \
  F(to_half, T, (f16)(i32)(a >> (BITS(T) / 2 - 3))) \
  F(to_float, T, (f32)a) \
  F(to_double, T, (f64)a)

#define INTEGER_VECTOR(T) \
  F(add, T, a + b - c) \
  F(multiply_add, T, a * b + c) \
  F(shift, T, (a << (b & 7)) ^ (c >> (b & 7))) \
  F(extremes, T, __builtin_elementwise_min(a, b) ^ __builtin_elementwise_max(a, c)) \
  F(saturating, T, __builtin_elementwise_add_sat(a, b) ^ __builtin_elementwise_sub_sat(a, c)) \
  F(compare, T, (a < b) & c) \
  F(swap, T, a.yx + b.xx) \
  F(dot, T, a.x * b.x + a.y * b.y + c.x)

// Adding 0 hides which of two zeros is the lesser, which C leaves open.
#define FLOAT_OR_VECTOR(T) \
  F(add, T, a + b) \
  F(subtract, T, a - b) \
  F(multiply, T, a * b) \
  F(divide, T, a / b) \
  F(fused, T, __builtin_elementwise_fma(a, b, c)) \
  F(fused_negated, T, __builtin_elementwise_fma(-a, __builtin_elementwise_abs(b), -c)) \
  F(fused_constants, T, __builtin_elementwise_fma(a, (T)2.75, b) + __builtin_elementwise_fma(a, c, (T)-1.25)) \
  F(inline_constants, T, (a * (T)0.5 + (T)4) * (b - (T)1)) \
  F(root, T, __builtin_elementwise_sqrt(a)) \
  F(least, T, __builtin_elementwise_min(__builtin_elementwise_min(a, b), c) + (T)0) \
  F(greatest, T, __builtin_elementwise_max(__builtin_elementwise_max(a, b), c) + (T)0) \
  F(least_of_greatest, T, __builtin_elementwise_min(__builtin_elementwise_max(a, b), c) + (T)0) \
  F(minimum, T, __builtin_elementwise_minimum(a, b)) \
  F(maximum, T, __builtin_elementwise_maximum(__builtin_elementwise_maximum(a, b), c)) \
  F(saturate, T, __builtin_elementwise_min(__builtin_elementwise_max(a * b, (T)0), (T)1) + (T)0) \
  F(clamp, T, __builtin_elementwise_min(__builtin_elementwise_max(a + b, (T)2), (T)4)) \
  F(floor, T, __builtin_elementwise_floor(a)) \
  F(ceiling, T, __builtin_elementwise_ceil(a)) \
  F(truncate, T, __builtin_elementwise_trunc(a)) \
  F(round_to_even, T, __builtin_elementwise_roundeven(a)) \
  F(round, T, __builtin_elementwise_round(a)) \
  F(copy_sign, T, __builtin_elementwise_copysign(a, b))

#define WITHIN(low, high) (a > low && a < high ? a : 1)

#define FLOAT(T) \
  FLOAT_OR_VECTOR(T) \
  F(compare, T, COMPARISONS(a, b) | __builtin_isunordered(a, c) << 6 | __builtin_islessgreater(a, c) << 7) \
  F(choose, T, !(a >= b) ? -c : !(a < c) ? b : a) \
  F(classify, T, __builtin_isfpclass(a, 0x90) | __builtin_isfpclass(a, 0x207) << 1 | __builtin_isfpclass(a, 0x128) << 2) \
  F(to_half, T, (f16)a) \
  F(to_float, T, (f32)a) \
  F(to_double, T, (f64)a) \
  F(to_short, T, (i16)WITHIN(-3e4, 3e4) + (u16)WITHIN(0, 6e4) + (u8)WITHIN(0, 250)) \
  F(to_int, T, (i32)WITHIN(-2e9, 2e9) ^ (u32)WITHIN(0, 4e9) << 1) \
  F(to_long, T, (i64)WITHIN(-9e18, 9e18) ^ (u64)WITHIN(0, 1.8e19) << 1)

INTEGER(i8, u8, i16)
INTEGER(u8, u8, u16)
INTEGER(i16, u16, i32)
INTEGER(u16, u16, u32)
INTEGER(i32, u32, i64)
INTEGER(u32, u32, u64)
INTEGER(i64, u64, i128)
INTEGER(u64, u64, u128)
INTEGER_VECTOR(i16x2)
INTEGER_VECTOR(u16x2)
INTEGER_VECTOR(u8x4)
INTEGER_VECTOR(i8x4)
INTEGER_VECTOR(u32x2)
FLOAT(f16)
FLOAT(f32)
FLOAT(f64)
FLOAT_OR_VECTOR(f16x2)
FLOAT_OR_VECTOR(f32x2)

F(swap_bytes, u64, __builtin_bswap64(a) ^ __builtin_bswap32(b) ^ __builtin_bswap16(c))
F(rotate, u64, __builtin_rotateleft64(a, b) ^ __builtin_rotateright32(c, b))
F(narrow_products, i32, (a << 8 >> 8) * (b << 8 >> 8) + (a & 0xffffff) * (u32)(c & 0xffffff))
F(wide_products, i32, (i64)(a << 8 >> 8) * (b << 8 >> 8) + (u64)(a & 0xffffff) * (c & 0xffffff))
F(bytes_to_floats, u32, (f32)(a & 255) + (f32)(a >> 8 & 255) * (f32)(a >> 16 & 255) - (f32)(a >> 24))
F(gather_bytes, u32, (a & 0xff00) | (b >> 24) | (a << 24) | (b & 0xff0000))
F(join_halves, u32, ((a & 0xffff) | b << 16) + (a >> 16 | (c & 0xffff0000)) + (b >> 16 | c << 16))
F(dot_of_four, u8x4, a.x * b.x + a.y * b.y + a.z * b.z + a.w * b.w + c.x)
F(dot_of_four, i8x4, a.x * b.x + a.y * b.y + a.z * b.z + a.w * b.w + c.x)
F(mixed_precision, f16x2, __builtin_fmaf(a.x, b.y, c.y))
F(wide_sum, u64, (u64)((((u128)a << 64 | b) + ((u128)c << 64 | a) - ((u128)b << 7)) >> 41))
F(loop, u32, collatz(a % 1000 + 1))
F(branches, u32, branch(a, b, c))
F(recursion, u32, fibonacci(a % 7))
F(pointer_to_function, u32, steps[a % 3](b))
F(table, u32, primes[a % 8] * squares[b % 8] + words[c % 3][a % 3])
F(stack, u32, sort_on_stack(a, b, c))
F(structure, u64, weigh(make_record(a, b, c)))
F(lane_of_vector, u32, pick(a, b, c))
