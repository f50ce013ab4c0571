"""Runs AMD's instructions that C does not reach, against numpy statements of what the manuals say."""

import subprocess

import numpy as np
from launching import expect, launch, write

rng = np.random.default_rng(4)


def run(chip, lanes, code, registers):
    """Row `n` of `registers` is in v(8 + n) before `code`, and is stored again after it."""
    size, rows = 4 * lanes, range(len(registers))
    is_cdna = chip.startswith("gfx9")
    directive = ".amdhsa_accum_offset 128" if is_cdna else f".amdhsa_wavefront_size32 {int(lanes == 32)}"
    advance = f"v_add_{'' if is_cdna else 'nc_'}u32 v1, {size}, v1"
    text = f"""
      .globl k
      .protected k
      .p2align 8
      .type k, @function
    k:
      s_load_dwordx2 s[0:1], s[0:1], 0
      v_lshlrev_b32 v1, 2, v0
      s_waitcnt lgkmcnt(0)
      {"".join(f"global_load_dword v{8 + n}, v1, s[0:1] | {advance} | " for n in rows)}
      s_waitcnt vmcnt(0)
      {code}
      s_waitcnt vmcnt(0) lgkmcnt(0)
      s_mov_{"b64 exec" if lanes == 64 else "b32 exec_lo"}, -1
      v_lshlrev_b32 v1, 2, v0
      {"".join(f"global_store_dword v1, v{8 + n}, s[0:1] | {advance} | " for n in rows)}
      s_endpgm
      .rodata
      .p2align 6
      .amdhsa_kernel k
        .amdhsa_user_sgpr_kernarg_segment_ptr 1
        .amdhsa_kernarg_size 8
        .amdhsa_group_segment_fixed_size 1024
        .amdhsa_next_free_vgpr 128
        .amdhsa_next_free_sgpr 16
        {directive}
      .end_amdhsa_kernel
    """
    flags = ["--target=amdgcn-amd-amdhsa", f"-mcpu={chip}", "-w", "-nogpulib", *["-mwavefrontsize64"] * (lanes == 64)]
    subprocess.run(["clang", *flags, write("k.s", text.replace(" | ", "\n")), "-o", "k.hsaco"], check=True)
    return launch("k.hsaco", chip, np.ascontiguousarray(registers, "u4"), block=lanes)[0]


def exchanges(chip, lanes, rows):
    """Each row is an instruction from v8 to DST, and the lane that each lane reads, or -1 to keep its old value."""
    lane = np.arange(lanes)
    registers = [1000 + lane, (lane * 7 + 3) % lanes * 4, *[lane] * len(rows)]
    code = " | ".join(text.replace("DST", f"v{10 + number}") for number, text in enumerate(rows))
    sources = [source(lane) for source in rows.values()]
    expected = [np.where(source < 0, lane, 1000 + source) for source in sources]
    expect(f"{len(rows)} exchanges on {chip}", run(chip, lanes, code, registers)[2:], expected)


def pack(matrix, place, lanes):
    """Registers with each element of `matrix` at the lane and the position there that `place` gives its indices."""
    lane, item = place(*np.indices(matrix.shape))
    items = np.zeros((lanes, max(item.max() + 1, 4 // matrix.itemsize)), matrix.dtype)
    items[lane, item] = matrix
    return items.view("u4").T


def product(chip, lanes, name, shape, types, factor_place, sum_place, modifiers=""):
    """The places take a block, a row and `k`; and a block, a row and a column."""
    blocks, side, k = shape
    a, b = (rng.integers(-4, 5, (blocks, side, k)) for _ in range(2))
    c = rng.integers(-9, 9, (blocks, side, side))
    factors = [pack(it.astype(types[0]), factor_place, lanes) for it in (a, b)]
    if chip.startswith("gfx11"):
        factors = [np.tile(it[:, :16], lanes // 16) for it in factors]
    parts = [pack(c.astype(types[1]), sum_place, lanes), *factors]
    starts = 8 + np.cumsum([0, *map(len, parts)])
    sums, left, right = (f"v[{first}:{end - 1}]" for first, end in zip(starts, starts[1:], strict=False))
    got = run(chip, lanes, f"{name} {sums}, {left}, {right}, {sums} {modifiers}", np.vstack(parts))
    expected = pack((a @ b.transpose(0, 2, 1) + c).astype(types[1]), sum_place, lanes)
    expect(f"{name} on {lanes} lanes of {chip}", got[: len(expected)], expected)


def buffers(chip, lanes, flags):
    """Of a buffer of 40 bytes, lanes from 10 on read zeros, and write nothing."""
    lane = np.arange(lanes)
    code = f"""s_mov_b64 s[4:5], s[0:1] | s_mov_b32 s6, 40 | s_mov_b32 s7, {flags} | s_mov_b32 s2, 0
      v_lshlrev_b32 v2, 2, v0 | buffer_store_dword v9, v2, s[4:7], s2 offen
      buffer_load_dword v10, v2, s[4:7], s2 offen offset:8 | global_load_dword v11, v2, s[0:1]"""
    got = run(chip, lanes, code, [lane, 500 + lane, lane, lane])
    expect(
        f"range checks on {chip}", got[2:], [np.where(lane < 8, 502 + lane, 0), np.where(lane < 10, 500 + lane, lane)]
    )


def dots():
    a, b = rng.integers(-128, 128, (2, 32, 4)).astype("i1")
    halves = rng.integers(-9, 9, (2, 32, 2)).astype("f2")
    registers = [it.view("u4").ravel() for it in (a, b, *halves)] + [np.zeros(32)] * 4
    code = """v_dot4_i32_iu8 v12, v8, v9, 7 neg_lo:[1,0,0] | v_dot4_u32_u8 v13, v8, v9, 0
      v_dot2_f32_f16 v14, v10, v11, 0.5 neg_hi:[1,0,0] | v_sad_u8 v15, v8, v9, 1"""
    unsigned_a, unsigned_b = a.view("u1").astype(int), b.view("u1").astype(int)
    products = halves[0].astype("f4") * halves[1]
    expected = [
        ((a * unsigned_b).sum(axis=1) + 7).astype("u4"),
        (unsigned_a * unsigned_b).sum(axis=1),
        (products[:, 0] - products[:, 1] + np.float32(0.5)).view("u4"),
        np.abs(unsigned_a - unsigned_b).sum(axis=1) + 1,
    ]
    expect("dot products", run("gfx1100", 32, code, registers)[4:], expected)


def eight_bit_floats(chip, codes, values):
    codes, values = np.resize(codes, 64), np.resize(np.array(values, "f4"), 64).view("u4")
    code = "v_cvt_f32_fp8 v9, v8 | v_mov_b32 v11, 0 | v_cvt_pk_fp8_f32 v11, v10, v10"
    expect(f"E4M3 on {chip}", run(chip, 64, code, [codes, codes, values, codes])[1::2], [values, codes * 0x101])


def scaled_numbers():
    """A product of 4-bit floats and bytes, each with a scale for every 32; and conversions from and to 4 bits."""
    e2m1 = np.array([0, 0.5, 1, 1.5, 2, 3, 4, 6, -0.0, -0.5, -1, -1.5, -2, -3, -4, -6])
    codes, b = rng.integers(0, 16, (1, 16, 128)), rng.integers(-4, 5, (1, 16, 128))
    scales = rng.integers(125, 130, (2, 1, 16, 4))
    pairs = (codes[..., ::2] | codes[..., 1::2] << 4).astype("u1")
    e5m2 = (b.astype("f2").view("u2") >> 8).astype("u1")
    registers = [
        pack(pairs, lambda _, i, k: (16 * (k // 16) + i, k % 16), 64),
        pack(e5m2, lambda _, j, k: (16 * (k // 16 % 4) + j, k // 64 * 16 + k % 16), 64),
        *(pack(it.astype("u1"), lambda _, i, k: (16 * k + i, 0 * k + 2), 64) for it in scales),
        np.zeros((8, 64)),
    ]
    code = """v_mfma_scale_f32_16x16x128_f8f6f4 v[22:25], v[8:11], v[12:19], 0, v20, v21 op_sel_hi:[1,1,0] cbsz:4 blgp:1
      v_cvt_scalef32_pk_f32_fp4 v[26:27], v8, 4.0 op_sel:[1,0,0]
      v_cvt_scalef32_pk_fp4_f32 v28, v26, v27, 4.0 op_sel:[0,0,0,1]"""
    got = run("gfx950", 64, code, np.vstack(registers))
    left, right = (
        it * 2.0 ** np.repeat(scale - 127, 32, axis=2) for it, scale in zip((e2m1[codes], b), scales, strict=True)
    )
    sums = (left @ right.transpose(0, 2, 1)).astype("f4")
    expect("a scaled product", got[14:18], pack(sums, lambda _, i, j: (16 * (i // 4) + j, i % 4), 64))
    byte = got[0] >> 8 & 255
    widened = (4 * e2m1[[byte & 15, byte >> 4]]).astype("f4").view("u4")
    expect("scaled conversions", got[18:21], [*widened, byte << 16])


MOVE = "v_mov_b32_dpp DST, v8"
EVERYWHERE = {
    f"{MOVE} quad_perm:[3,0,0,1]": lambda n: n - n % 4 + np.array([3, 0, 0, 1])[n % 4],
    f"{MOVE} row_shl:3": lambda n: np.where(n % 16 < 13, n + 3, -1),
    f"{MOVE} row_shr:2 row_mask:0x5 bank_mask:0x7": lambda n: np.where((n % 32 > 1) & (n % 32 < 12), n - 2, -1),
    f"{MOVE} row_ror:1": lambda n: np.where(n % 16 == 0, n + 15, n - 1),
    f"{MOVE} row_mirror": lambda n: n - n % 16 + 15 - n % 16,
    f"{MOVE} row_half_mirror": lambda n: n - n % 8 + 7 - n % 8,
    "ds_swizzle_b32 DST, v8 offset:swizzle(SWAP,4)": lambda n: n ^ 4,
    "ds_swizzle_b32 DST, v8 offset:swizzle(BROADCAST,8,5)": lambda n: n - n % 8 + 5,
    "ds_swizzle_b32 DST, v8 offset:swizzle(QUAD_PERM,1,1,3,2)": lambda n: n - n % 4 + np.array([1, 1, 3, 2])[n % 4],
    "v_readlane_b32 s2, v8, 19 | v_writelane_b32 DST, s2, 4": lambda n: np.where(n == 4, 19, -1),
}
CDNA = {
    f"{MOVE} wave_shr:1": lambda n: n - 1,
    f"{MOVE} wave_rol:1": lambda n: (n + 1) % 64,
    f"{MOVE} row_bcast:15 row_mask:0xa": lambda n: np.where(n % 32 >= 16, n - n % 16 - 1, -1),
    f"{MOVE} row_bcast:31 row_mask:0xc": lambda n: np.where(n >= 32, 31, -1),
    "ds_bpermute_b32 DST, v9, v8 offset:4": lambda n: (n * 7 + 4) % 64,
    "ds_permute_b32 DST, v9, v8": lambda n: np.argsort((n * 7 + 3) % 64),
    "v_mov_b32 v2, v8 | v_permlane32_swap_b32 v2, DST": lambda n: np.where(n < 32, n + 32, -1),
}
RDNA = {
    f"{MOVE} row_share:6": lambda n: n - n % 16 + 6,
    f"{MOVE} row_xmask:5": lambda n: n ^ 5,
    f"{MOVE} dpp8:[7,7,1,0,2,3,4,5]": lambda n: n - n % 8 + np.array([7, 7, 1, 0, 2, 3, 4, 5])[n % 8],
    "s_mov_b32 s2, 0x01234567 | v_permlane16_b32 DST, v8, s2, 0": lambda n: n - n % 16 + np.maximum(7 - n % 16, 0),
    "v_permlanex16_b32 DST, v8, 0, -1": lambda n: (n ^ 16) - n % 16 + np.where(n % 16 < 8, 0, 15),
    "v_permlane64_b32 DST, v8": lambda n: n ^ 32,
    "ds_bpermute_b32 DST, v9, v8": lambda n: n - n % 32 + (n * 7 + 3) % 32,
}
exchanges("gfx950", 64, EVERYWHERE | CDNA)
exchanges("gfx1100", 64, EVERYWHERE | RDNA)

# fmt: off
product("gfx942", 64, "v_mfma_f32_32x32x8_f16", (1, 32, 8), ("f2", "f4"),
        lambda b, i, k: (32 * (k // 4) + i, k % 4), lambda b, i, j: (32 * (i // 4 % 2) + j, 4 * (i // 8) + i % 4))
product("gfx90a", 64, "v_mfma_f32_16x16x1f32", (4, 16, 1), ("f4", "f4"),
        lambda b, i, k: (16 * b + i, k), lambda b, i, j: (16 * (i // 4) + j, 4 * b + i % 4))
product("gfx942", 64, "v_mfma_i32_4x4x4_16b_i8", (16, 4, 4), ("i1", "i4"),
        lambda b, i, k: (4 * b + i, k), lambda b, i, j: (4 * b + j, i))
product("gfx942", 64, "v_mfma_f64_16x16x4_f64", (1, 16, 4), ("f8", "f8"),
        lambda b, i, k: (16 * k + i, 0 * k), lambda b, i, j: (16 * (i % 4) + j, i // 4))
product("gfx1100", 64, "v_wmma_i32_16x16x16_iu8", (1, 16, 16), ("i1", "i4"),
        lambda b, i, k: (i, k), lambda b, i, j: (16 * (i % 4) + j, i // 4), "neg_lo:[1,1,0]")
product("gfx1201", 64, "v_wmma_f16_16x16x16_f16", (1, 16, 16), ("f2", "f2"),
        lambda b, i, k: (16 * (k // 4) + i, k % 4), lambda b, i, j: (32 * (i // 4 % 2) + 16 * (i // 8) + j, i % 4))
# fmt: on

buffers("gfx942", 64, 0x27000)
buffers("gfx1100", 32, 0x31027000)
dots()
scaled_numbers()
eight_bit_floats("gfx942", [0x00, 0x01, 0x40, 0xC4, 0x7F], [0, 2**-10, 1, -1.5, 240])
eight_bit_floats("gfx950", [0x80, 0x01, 0x38, 0xBC, 0x7E], [-0.0, 2**-9, 1, -1.5, 448])
