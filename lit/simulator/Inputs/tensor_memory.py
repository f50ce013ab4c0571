"""Runs the `tcgen05` instructions against numpy, with the layouts of the PTX manual, and then breaks their rules."""

import numpy as np
from launching import expect, expect_report
from on_registers import describe, in_core_matrices, names, run

VERSION = 1 << 46
FP4 = np.array([0, 0.5, 1, 1.5, 2, 3, 4, 6, -0.0, -0.5, -1, -1.5, -2, -3, -4, -6])
THREADS = np.arange(128)
rng = np.random.default_rng(9)


def with_columns(body, blocks=1):
    """`body` has 64 columns from %base, and its warp's lanes of them from %own."""
    sync = "bar.sync 0;" if blocks == 1 else "barrier.cluster.arrive; barrier.cluster.wait;"
    return f""".shared .align 8 .b64 done;
      .shared .align 4 .b32 base;
      .reg .b32 %base, %own;
      .reg .b16 %both;
      .reg .pred %first_warp, %leader;
      mov.b16 %both, 3;
      setp.lt.u32 %first_warp, %thread, 32;
      or.b32 %at, %thread, %block;
      setp.eq.u32 %leader, %at, 0;
      @%first_warp tcgen05.alloc.cta_group::{blocks}.sync.aligned.shared::cta.b32 [base], 64;
      setp.eq.u32 %is_done, %thread, 0;
      @%is_done mbarrier.init.shared.b64 [done], 1;
      {sync}
      ld.shared.b32 %base, [base];
      shr.u32 %own, %thread, 5;
      mad.lo.u32 %own, %own, {32 << 16}, %base;
      {body.replace("SYNC", sync)}
      {sync}
      @%first_warp tcgen05.dealloc.cta_group::{blocks}.sync.aligned.b32 %base, 64; // free"""


def store(first, count, column=0):
    return f"""tcgen05.st.sync.aligned.32x32b.x{count}.b32 [%own+{column}], {names(first, count)}; // store
      tcgen05.wait::st.sync.aligned; // wait for the store
      """


def load(count):
    return f"""tcgen05.ld.sync.aligned.32x32b.x{count}.b32 {names(0, count)}, [%own];
      tcgen05.wait::ld.sync.aligned; // wait for the load
      """


def by_leader(instructions, blocks=1):
    """One thread issues them, and all wait for them."""
    to_all = ".multicast::cluster.b64 [done], %both" if blocks == 2 else ".b64 [done]"
    return f"""SYNC
      {"".join(f"@%leader {instruction};" for instruction in instructions)}
      @%leader tcgen05.commit.cta_group::{blocks}.mbarrier::arrive::one.shared::cluster{to_all};
    again: mbarrier.try_wait.parity.shared.b64 %is_done, [done], 0; @!%is_done bra again; // wait for the product
      """


def shapes():
    cells = rng.integers(0, 1 << 32, (128, 16), dtype=np.uint32)
    thread, register = THREADS[:, None] % 32, np.arange(8)
    layouts = {
        "16x64b.x8": (thread // 4 + thread % 2 * 8, 2 * register + thread // 2 % 2),
        "16x128b.x4": (thread // 4 + register % 2 * 8, register // 2 * 4 + thread % 4),
        "16x256b.x2": (thread // 4 + register // 2 % 2 * 8, register // 4 * 8 + thread % 4 * 2 + register % 2),
        "16x32bx2.x8": (thread % 16 + 0 * register, thread // 16 * 8 + register),
    }

    def through(instruction, chip="sm_100a"):
        body = f"{store(0, 16)} tcgen05.ld.{instruction}; tcgen05.wait::ld.sync.aligned;"
        return run(chip, with_columns(body), cells[None])[0]

    for shape, (lane, column) in layouts.items():
        got = through(f"sync.aligned.{shape}.b32 {names(0, 8)}, [%own+{16 << 16}]{', 8' * ('bx2' in shape)}")
        expect(shape, got[:, :8], cells[THREADS[:, None] // 32 * 32 + 16 + lane, column])
    got = through(f"sync.aligned.32x32b.x8.pack::16b.b32 {names(0, 8)}, [%own]")
    expect("packing", got[:, :8], cells.astype(np.uint16).view(np.uint32))
    got = through(f"red.sync.aligned.32x32b.x8.max.s32 {names(0, 8)}, %v8, [%own]", "sm_103a")
    expect("a load that reduces", got[:, 8].view(np.int32), cells[:, :8].view(np.int32).max(axis=1))


def copies():
    rows = rng.integers(0, 256, (128, 16), dtype=np.uint8)
    sources = {"128x128b": THREADS, "32x128b.warpx4": THREADS % 32, "64x128b.warpx2::02_13": THREADS % 64}
    for shape, source in sources.items():
        body = describe("%a", 0, 16, VERSION) + by_leader([f"tcgen05.cp.cta_group::1.{shape} [%base], %a"]) + load(4)
        got = run("sm_100a", with_columns(body), np.zeros((1, 128, 4), "u4"), in_core_matrices(rows)[None])
        expect(f"a copy of {shape}", got[0].view(np.uint8), rows[source])


def product(m, blocks, a_is_in_tensor_memory=False, edit=lambda text: text):
    """`m` by 32 by 16 halves, less half of the sums that were there."""
    n, own_rows = 32, m // blocks
    a, b = (rng.integers(-4, 5, (size, 16)).astype(np.float16) for size in (m, n))
    old = rng.integers(-9, 10, (blocks, 128, 32)).astype(np.float32)
    # The row of its block that each lane has, and the first column that it has of that row.
    row = THREADS // 32 * 16 + THREADS % 16 if (m, blocks) == (64, 1) else THREADS % own_rows
    is_folded = (m, blocks) == (128, 2)
    first = THREADS // 64 * n // 2 * is_folded
    width = n // 2 if is_folded else n

    parts = [it.view(np.uint8).reshape(blocks, -1, 32) for it in (a, b)]
    tiles = np.hstack([in_core_matrices(it) for it in parts])
    registers = np.concatenate([old.view("u4"), parts[0][:, row].copy().view("u4")], axis=-1)
    problem = m // 16 << 24 | n // 8 << 17 | 1 << 13 | 1 << 4
    left = "[%base+32]" if a_is_in_tensor_memory else "%a"
    body = describe("%a", 0, 32, VERSION) + describe("%b", own_rows * 32, 32, VERSION) + store(0, 32) + store(32, 8, 32)
    body += by_leader([f"tcgen05.mma.cta_group::{blocks}.kind::f16 [%base], {left}, %b, {problem}, %yes, 1"], blocks)
    flags = ["--cluster=2"] * (blocks == 2)
    got = run("sm_100a", with_columns(body + load(32), blocks), registers, tiles, flags, edit)[..., :32].view("f4")

    exact = (a.astype(float) @ b.astype(float).T).reshape(blocks, own_rows, n)
    expected = old.copy()
    lanes = THREADS[THREADS % 32 < 16] if (m, blocks) == (64, 1) else THREADS
    columns = first[lanes, None] + np.arange(width)
    expected[:, lanes, :width] = old[:, lanes, :width] / 2 - exact[:, row[lanes, None], columns]
    expect(f"a product of {m} rows on {blocks} blocks", got, expected)


def scaled(kind, count, first_byte):
    """128 by 32 products of 4-bit floats, with `count` scales to a row, from the byte `first_byte` of their cells."""
    depth = 32 if count == 1 else 64
    codes = [rng.integers(0, 16, (size, depth), dtype=np.uint8) for size in (128, 32)]
    packed = [it[:, ::2] | it[:, 1::2] << 4 for it in codes]
    if count == 1:
        packed = [np.pad(it.reshape(-1, 2, 8), ((0, 0), (0, 0), (0, 8))).reshape(-1, 32) for it in packed]
    powers = [rng.integers(-2, 3, (size, 4)) for size in (128, 32)]
    # With four to a row they are E4M3, and otherwise exponents alone.
    cells = [(it + 7 << 3 if count == 4 else it + 127).astype(np.uint8).view("u4").reshape(-1, 32).T for it in powers]
    registers = np.hstack([np.zeros((128, 32), "u4"), *(np.tile(it, (4, 1)) for it in cells)])
    code = 5 if count == 1 else 1
    problem = first_byte << 29 | 1 << 27 | (count != 4) << 23 | 4 << 17 | code << 10 | code << 7 | first_byte << 4
    operands = f"[%base], %a, %b, {problem}, [%base+32], [%base+36], %no"
    body = describe("%a", 0, 32, VERSION) + describe("%b", 4096, 32, VERSION) + store(32, 4, 32) + store(36, 1, 36)
    body += by_leader([f"tcgen05.mma.cta_group::1.kind::{kind}.block_scale.scale_vec::{count}X {operands}"]) + load(32)
    got = run("sm_100a", with_columns(body), registers[None], np.hstack([in_core_matrices(it) for it in packed])[None])
    a, b = (
        FP4[own] * np.repeat(2.0 ** power[:, first_byte : first_byte + count], depth // count, axis=1)
        for own, power in zip(codes, powers, strict=True)
    )
    expect(f"a product of the kind {kind}", got[0, :, :32].view("f4"), a @ b.T)


def faults():
    def without(word):
        return lambda text: "\n".join(line for line in text.splitlines() if not line.endswith(f"// {word}"))

    def changing(old, new):
        return lambda text: text.replace(old, new)

    edits = [
        ("missing wait: this reads lane 0, column 0", without("wait for the product")),
        ("missing wait: this reads lane 0, column 0", without("wait for the store")),
        ("freeing memory counts as writing it", without("wait for the load")),
        ("an unwritten value is stored", changing("tcgen05.st.sync.aligned.32x32b.x32", "// ")),
        ("with no `fence.proxy.async`", without("proxies")),
        ("never freed: an allocation of 64 columns", without("free")),
        ("out of bounds: this writes 4 bytes at lane 0, column 32", changing("[base], 64", "[base], 32")),
        ("this warp can reach lanes 32 to 63", changing("%own, %own, 2097152", "%own, %own, 0")),
        ("which are no allocation", changing("%base, 64;", "%base, 32;")),
        ("use after free", changing("// free", f"\nbar.sync 0; {load(1)}")),
        (
            "no product of 256 by 32",
            changing(f"%b, {8 << 24 | 4 << 17 | 1 << 13 | 16}", f"%b, {16 << 24 | 4 << 17 | 16}"),
        ),
        (
            "does not model the instruction `tcgen05.shift",
            changing("// free", "\ntcgen05.shift.cta_group::1.down [%base];"),
        ),
    ]
    for words, edit in edits:
        expect_report(words, lambda edit=edit: product(128, 1, edit=edit))


shapes()
copies()
for m, blocks in [(128, 1), (64, 1), (256, 2), (128, 2)]:
    product(m, blocks)
    product(m, blocks, a_is_in_tensor_memory=True)
scaled("mxf8f6f4", 1, 3)
scaled("mxf4", 2, 2)
scaled("mxf4nvf4", 4, 0)
faults()
