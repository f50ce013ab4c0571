"""Runs the instructions that Blackwell adds, besides those of tensor memory, against numpy."""

import numpy as np
from launching import expect
from on_registers import as_factor, as_sums, names, run

LANES = np.arange(32)
rng = np.random.default_rng(10)


def values_of(exponent_bits, fraction_bits):
    """By code, in a format that has no infinity and no NaN."""
    exponent, fraction = np.divmod(np.arange(1 << exponent_bits + fraction_bits), 1 << fraction_bits)
    magnitudes = (fraction / 2**fraction_bits + (exponent > 0)) * 2.0 ** (
        np.maximum(exponent, 1) + 1 - 2 ** (exponent_bits - 1)
    )
    return np.concatenate([magnitudes, -magnitudes])


TINY = {"e2m1": values_of(2, 1), "e2m3": values_of(2, 3), "e3m2": values_of(3, 2)}


def on_warp(body, *columns, tile=None, chip="sm_120a"):
    registers = np.hstack([np.ascontiguousarray(it).view("u4").reshape(32, -1) for it in columns])
    return run(chip, body, registers[None], None if tile is None else tile[None])[0]


def arithmetic():
    x = rng.standard_normal((32, 4)).astype("f4")
    halves = rng.standard_normal((32, 2)).astype("f2")
    body = """.reg .b64 %x, %y; .reg .b16 %low, %high;
      mov.b64 %x, {%v0, %v1}; mov.b64 %y, {%v2, %v3}; mov.b32 {%low, %high}, %v4;
      max.f32 %v5, %v0, %v1, %v2;
      redux.sync.min.abs.f32 %v6, %v0, -1;
      sub.rn.f32.f16 %v7, %low, %v0;
      fma.rn.f32.f16 %v4, %low, %high, %v1;
      mul.rn.f32x2 %x, %x, %y; mov.b64 {%v0, %v1}, %x;"""
    got = on_warp(body, x, halves, np.zeros((32, 3), "u4"), chip="sm_100a").view("f4")
    low, high = halves.astype("f4").T
    expect("pairs of singles", got[:, :2], x[:, :2] * x[:, 2:])
    expect("mixed precision", got[:, [4, 7]], np.stack([low * high + x[:, 1], low - x[:, 0]], axis=1))
    expect("extremes", got[:, 5:7], np.stack([x[:, :3].max(axis=1), np.full(32, abs(x[:, 0]).min())], axis=1))


def conversions():
    for name, values in TINY.items():
        x = (rng.standard_normal((32, 2)) * values.max() / 2).astype("f4")
        body = f""".reg .b{8 if name == "e2m1" else 16} %pair;
          cvt.rn.satfinite.{name}x2.f32 %pair, %v1, %v0; cvt.rn.f16x2.{name}x2 %v0, %pair;"""
        nearest = values[abs(x[..., None] - values).argmin(axis=-1)]
        expect(f"to {name} and back", on_warp(body, x)[:, :1].copy().view("f2"), nearest)
    x = np.exp(rng.standard_normal((32, 2)) * 9).astype("f4")
    body = ".reg .b16 %pair; cvt.rp.satfinite.ue8m0x2.f32 %pair, %v1, %v0; cvt.rn.bf16x2.ue8m0x2 %v0, %pair;"
    got = on_warp(body, x)[:, :1].copy().view("u2").astype("u4") << 16
    expect("to a scale and back", got.view("f4"), 2 ** np.ceil(np.log2(x.astype(float))))


def moves():
    tile = rng.integers(0, 256, (16, 16), dtype=np.uint8)
    at_row = "and.b32 %at, %thread, 15; mad.lo.u32 %at, %at, 16, %tile;"
    got = on_warp(at_row + "ldmatrix.sync.aligned.m16n16.x1.trans.shared.b8 {%v0, %v1}, [%at];", LANES, tile=tile)
    expect("a transposing load of bytes", got, as_factor(tile.T))
    got = on_warp(at_row + "ldmatrix.sync.aligned.m8n16.x2.shared.b8x16.b6x16_p32 {%v0, %v1}, [%at];", LANES, tile=tile)
    sixes = np.unpackbits(tile[:, :12], axis=1, bitorder="little").reshape(16, 16, 6)
    expect("a widening load", got, as_factor(np.packbits(sixes, axis=-1, bitorder="little")[..., 0]))
    body = (
        at_row
        + """stmatrix.sync.aligned.m16n8.x1.trans.shared.b8 [%at], {%v0};
      bar.sync 0; mad.lo.u32 %at, %thread, 4, %tile; ld.shared.b32 %v0, [%at];"""
    )
    expect("a transposing store of bytes", on_warp(body, as_sums(tile[:, :8])), as_factor(tile[:, :8].T))


def scaled(kind, types, count, scale):
    depth = 32 if count == 1 else 64
    codes = [
        rng.integers(0, len(TINY[name]), (rows, depth), dtype=np.uint8)
        for name, rows in zip(types, (16, 8), strict=True)
    ]
    if count == 1:
        factors = [it << 2 if name == "e2m1" else it for it, name in zip(codes, types, strict=True)]
    else:
        factors = [it[:, ::2] | it[:, 1::2] << 4 for it in codes]
    powers = rng.integers(-2, 3, (2, 32, 4))
    scales = (powers + 127 if scale == "ue8m0" else powers + 7 << 3).astype(np.uint8)
    # The last bytes are taken: A's from the upper pair of each four lanes, and B's from the second lane.
    first = 4 - count
    shape = f"m16n8k{depth}.row.col.kind::{kind}.block_scale.scale_vec::{count}X.f32.{'.'.join(types)}.f32.{scale}"
    operands = f"{names(8, 4)}, {names(0, 4)}, {names(4, 2)}, {names(8, 4)}, %v6, {{{first}, 1}}, %v7, {{{first}, 1}}"
    start = rng.integers(-9, 10, (16, 8)).astype("f4")
    got = on_warp(f"mma.sync.aligned.{shape} {operands};", *map(as_factor, factors), *scales, as_sums(start))
    holders = [np.arange(16) % 8 * 4 + 2 + np.arange(16) // 8, np.arange(8) * 4 + 1]
    a, b = (
        TINY[types[side]][codes[side]] * np.repeat(2.0 ** powers[side, holders[side], first:], depth // count, axis=1)
        for side in (0, 1)
    )
    expect(f"a product of the kind {kind}", got[:, 8:].view("f4"), as_sums(a @ b.T + start))


def cancellation():
    body = """.shared .align 8 .b64 done; .reg .b128 %answer;
      mbarrier.init.shared.b64 [done], 1;
      mbarrier.arrive.expect_tx.shared.b64 _, [done], 16;
      clusterlaunchcontrol.try_cancel.async.shared::cta.mbarrier::complete_tx::bytes.b128 [%tile], [done];
      again: mbarrier.try_wait.parity.shared.b64 %is_done, [done], 0; @!%is_done bra again;
      ld.shared.b128 %answer, [%tile];
      clusterlaunchcontrol.query_cancel.is_canceled.pred.b128 %is_done, %answer;
      selp.b32 %v0, 1, 2, %is_done;
      st.bulk.shared::cta [%tile+32], 64, 0; ld.shared.b32 %v1, [%tile+92];"""
    expect("no cluster is cancelled", run("sm_100a", body, np.full((3, 1, 2), 7, "u4")), [[[2, 0]]] * 3)


arithmetic()
conversions()
moves()
scaled("mxf8f6f4", ("e2m1", "e3m2"), 1, "ue8m0")
scaled("mxf4", ("e2m1", "e2m1"), 2, "ue8m0")
scaled("mxf4nvf4", ("e2m1", "e2m1"), 4, "ue4m3")
cancellation()
