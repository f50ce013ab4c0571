"""Floats of eight bits and fewer: every value, and every boundary at which rounding changes."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from conformance.numbers import BF16, F16, F32, FLOATS, I1, I32, Array, Type, value_type
from conformance.programs import Chip, Lanes, Program, family


@dataclass(frozen=True)
class Narrow:
    name: str
    bits: int
    fraction: int
    bias: int
    # `ieee` has infinities, `top` a NaN with all bits set, `zero` a NaN in place of -0, and `none` neither.
    specials: str

    def __str__(self) -> str:
        return self.name

    @property
    def integer(self) -> Type:
        return Type(f"i{self.bits}", self.bits)

    def ladder(self) -> Array:
        """The magnitudes by their bits, as if none were special, and the one that would come next."""
        if not self.fraction:
            return 2.0 ** (np.arange(256) - self.bias)
        exponent, fraction = np.divmod(np.arange((1 << self.bits - 1) + 1), 1 << self.fraction)
        return np.asarray(
            np.ldexp(fraction / (1 << self.fraction) + (exponent > 0), np.maximum(exponent, 1) - self.bias)
        )

    def finite_count(self) -> int:
        if not self.fraction:
            return 255
        return (1 << self.bits - 1) - {"ieee": 1 << self.fraction, "top": 1}.get(self.specials, 0)

    def values(self) -> Array:
        magnitudes, count = self.ladder()[: 256 if not self.fraction else -1], self.finite_count()
        magnitudes[count:] = np.nan
        if self.specials == "ieee":
            magnitudes[count] = np.inf
        values = np.concatenate([magnitudes, -magnitudes])[: 1 << self.bits]
        if self.specials == "zero":
            values[count] = np.nan
        return values

    def codes(self, numbers: Array) -> Array:
        """The bits of the nearest values, as APFloat rounds."""
        rungs = self.ladder()[: self.finite_count() + 1]
        midpoints = (rungs[1:] + rungs[:-1]) / 2
        down, up = (np.searchsorted(midpoints, np.abs(numbers), side) for side in ("left", "right"))
        if not self.fraction:
            return up
        code, sign = np.where(down % 2 == 0, down, up), np.signbit(numbers) << self.bits - 1
        if self.specials == "none":
            code = np.minimum(code, self.finite_count() - 1)
        return np.where((code == 0) & (self.specials == "zero"), 0, code | sign)


E4M3, E5M2 = Narrow("f8E4M3FN", 8, 3, 7, "top"), Narrow("f8E5M2", 8, 2, 15, "ieee")
E4M3_FNUZ, E5M2_FNUZ = Narrow("f8E4M3FNUZ", 8, 3, 8, "zero"), Narrow("f8E5M2FNUZ", 8, 2, 16, "zero")
E2M1, E8M0 = Narrow("f4E2M1FN", 4, 1, 1, "none"), Narrow("f8E8M0FNU", 8, 0, 127, "top")
FORMATS = [E4M3, E5M2, E4M3_FNUZ, E5M2_FNUZ, E2M1, E8M0, Narrow("f8E4M3", 8, 3, 7, "ieee")]
FORMATS += [Narrow("f8E3M4", 8, 4, 3, "ieee"), Narrow("f8E4M3B11FNUZ", 8, 3, 11, "zero")]
FORMATS += [Narrow("f6E2M3FN", 6, 3, 1, "none"), Narrow("f6E3M2FN", 6, 2, 3, "none")]


def read_narrow(p: Lanes, narrow: Narrow, codes: Array) -> str:
    types = f"{value_type(codes.shape[1:], narrow.integer)} to {value_type(codes.shape[1:], narrow)}"
    return p.value(f"arith.bitcast {p.read(narrow.integer, codes)} : {types}")


def write_narrow(p: Lanes, label: str, value: str, narrow: Narrow, exact: Array) -> None:
    """A NaN may have any of its format's bits for one, so it is widened again."""
    shape, is_nan = exact.shape[1:], np.isnan(exact)
    bits = p.value(f"arith.bitcast {value} : {value_type(shape, narrow)} to {value_type(shape, narrow.integer)}")
    p.write(label, bits, narrow.integer, narrow.codes(exact), ~is_nan)
    if narrow.specials != "none" and is_nan.any():
        back = p.value(f"arith.extf {value} : {value_type(shape, narrow)} to {value_type(shape, F32)}")
        p.write(f"{label} of a NaN", back, F32, exact, is_nan)


def boundaries(narrow: Narrow, wide: Type) -> Array:
    """For each of 256 threads: a value, the midpoint after it with that one's neighbours, and something extreme."""
    rungs, thread = narrow.ladder(), np.arange(256)
    low, sign = thread % (len(rungs) - 1), np.where(thread >= len(rungs) - 1, -1, 1)
    middle = wide.encode((rungs[low] + rungs[low + 1]) / 2).astype(object)
    near = [wide.decode(np.maximum(middle + step, 0).astype(np.uint64)) for step in (-1, 0, 1)]
    extreme = np.resize([np.inf, np.nan, 0, 2.0**-wide.bias, 1.5 * 2.0**wide.bias, 3 * rungs[-1], rungs[1] / 3], 256)
    return wide.round(np.stack([rungs[low], *near, extreme], axis=1) * sign[:, None])


@family
def narrow_conversions(_rng: Generator, _: Chip) -> Iterator[Program]:
    for narrow in FORMATS:
        p, codes = Lanes(narrow.name, (256, 1, 1)), np.arange(256) % (1 << narrow.bits)
        for wide in FLOATS:
            for given in (codes, np.stack([codes, codes[::-1], codes ^ 5], axis=1))[: 1 + (wide in (F16, F32))]:
                types = f"{value_type(given.shape[1:], narrow)} to {value_type(given.shape[1:], wide)}"
                result = p.value(f"arith.extf {read_narrow(p, narrow, given)} : {types}")
                p.write(f"extf to {wide}", result, wide, wide.round(narrow.values()[given]))
            numbers = boundaries(narrow, wide)
            for given in (numbers, numbers[:, 2])[: 1 + (wide == F32)]:
                types = f"{value_type(given.shape[1:], wide)} to {value_type(given.shape[1:], narrow)}"
                result = p.value(f"arith.truncf {p.read(wide, given)} : {types}")
                write_narrow(p, f"truncf from {wide}", result, narrow, given)
        yield p


@family
def narrow_scaling(rng: Generator, _: Chip) -> Iterator[Program]:
    for narrow in (E4M3, E5M2, E4M3_FNUZ, E2M1):
        p = Lanes(narrow.name, (64, 1, 1))
        for wide, shape in ((F32, ()), (F16, (2, 2)), (BF16, (2,))):
            codes, exponents = rng.integers(0, 1 << narrow.bits, (64, *shape)), rng.integers(117, 137, (64, *shape))
            exponents.flat[:4] = [0, 1, 254, 255]
            scales, types = E8M0.values()[exponents], [value_type(shape, it) for it in (narrow, wide, E8M0)]
            # A scale of another type is first made one of E8M0.
            scale = read_narrow(p, E8M0, exponents) if shape else p.read(F32, scales)
            types[2] = types[2] if shape else "f32"
            op = f"arith.scaling_extf {read_narrow(p, narrow, codes)}, {scale} : {types[0]}, {types[2]} to {types[1]}"
            p.write(f"scaling_extf to {wide}", p.value(op), wide, wide.round(narrow.values()[codes] * scales))
            numbers = wide.random(rng, (64, *shape))
            op = f"arith.scaling_truncf {p.read(wide, numbers)}, {scale} : {types[1]}, {types[2]} to {types[0]}"
            write_narrow(p, f"scaling_truncf from {wide}", p.value(op), narrow, numbers / scales)
        yield p


@family
def narrow_arithmetic(rng: Generator, _: Chip) -> Iterator[Program]:
    for narrow in (E4M3, E5M2_FNUZ, E2M1):
        p, codes = Lanes(narrow.name, (64, 1, 1)), rng.integers(0, 1 << narrow.bits, (2, 64))
        (a, b), (x, y) = narrow.values()[codes], (read_narrow(p, narrow, it) for it in codes)
        for op, exact in {"addf": a + b, "mulf": a * b}.items():
            write_narrow(p, op, p.value(f"arith.{op} {x}, {y} : {narrow}"), narrow, exact)
        p.write("cmpf", p.value(f"arith.cmpf olt, {x}, {y} : {narrow}"), I1, a < b)
        whole = rng.integers(-9, 10, 64)
        write_narrow(p, "sitofp", p.value(f"arith.sitofp {p.read(I32, whole)} : i32 to {narrow}"), narrow, whole * 1.0)
        yield p
