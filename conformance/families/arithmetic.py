"""Math functions, division, conversions and complex numbers."""

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.random import Generator

from conformance.families.reducing import combine
from conformance.numbers import BF16, F8, F16, F32, F64, FLOATS, I1, I32, I64, INTEGERS, Array, Type, value_type
from conformance.programs import Chip, Lanes, Program, family

SHAPES: list[tuple[int, ...]] = [(), (3,), (2, 2)]


def round_half_away(x: Array) -> Array:
    return np.asarray(np.copysign(np.floor(np.abs(x) + 0.5), x))


def in_doubles(function: Callable[[float], float]) -> Callable[[Array], Array]:
    return lambda x: np.asarray(np.vectorize(function)(x.astype(float)))


SAME_NAME = "cbrt cos cosh exp exp2 expm1 log log10 log1p log2 sin sinh tan tanh".split()
APPROXIMATE: dict[str, Any] = {f"math.{name}": getattr(np, name) for name in SAME_NAME}
APPROXIMATE |= {f"math.a{name}": getattr(np, f"arc{name}") for name in "cos cosh sin sinh tan tanh".split()}
APPROXIMATE |= {"math.erf": in_doubles(math.erf), "math.erfc": in_doubles(math.erfc)}
APPROXIMATE |= {"math.rsqrt": lambda x: 1 / np.sqrt(x), "math.atan2": np.arctan2, "math.powf": np.power}
EXACT: dict[str, Any] = {"math.absf": np.abs, "math.ceil": np.ceil, "math.floor": np.floor, "math.trunc": np.trunc}
EXACT |= {"math.round": round_half_away, "math.roundeven": np.rint, "math.sqrt": np.sqrt, "arith.negf": np.negative}
EXACT |= {"math.copysign": np.copysign, "arith.remf": np.fmod, "arith.divf": np.divide, "arith.subf": np.subtract}
EXACT |= {"arith.minnumf": np.fmin, "arith.maxnumf": np.fmax}


@family
def float_math(rng: Generator, _: Chip) -> Iterator[Program]:
    for op, function in (APPROXIMATE | EXACT).items():
        p = Lanes(op, (64, 1, 1))
        for ty in FLOATS:
            for shape in ((), SHAPES[rng.integers(1, 3)]):
                operands = [ty.random(rng, (64, *shape)) for _ in range(getattr(function, "nin", 1))]
                result = p.value(f"{op} {', '.join(p.read(ty, it) for it in operands)} : {value_type(shape, ty)}")
                expected = function(*(it.astype(np.longdouble) for it in operands))
                ulps = (1 if ty.bits == 16 else 4) if op in APPROXIMATE else int(ty == F64 and op[-4:] != "remf")
                p.write(ty.name, result, ty, ty.round(expected), ulps=ulps, zeros_alike="num" in op)
        yield p


@family
def float_expansions(rng: Generator, _: Chip) -> Iterator[Program]:
    for ty in FLOATS:
        for shape in SHAPES:
            text = value_type(shape, ty)
            p = Lanes(text, (64, 1, 1))
            a, b, c = (ty.random(rng, (64, *shape)) for _ in range(3))
            x, y, z = (p.read(ty, it) for it in (a, b, c))
            tests = {"isnan": np.isnan(a), "isinf": np.isinf(a), "isfinite": np.isfinite(a)}
            for op, holds in (tests | {"isnormal": np.isfinite(a) & (np.abs(a) >= 2.0 ** (1 - ty.bias))}).items():
                p.write(op, p.value(f"math.{op} {x} : {text}"), I1, holds)
            for op in ("minimumf", "maximumf"):
                p.write(op, p.value(f"arith.{op} {x}, {y} : {text}"), ty, combine(op, ty, a, b))
            clamped = p.value(f"math.clampf {x} to [{y}, {z}] : {text}")
            p.write("clampf", clamped, ty, np.clip(a, b, c), (b < c) & ~np.isnan(a), zeros_alike=True)
            fused = ty.round(a.astype(np.longdouble) * b + c)
            p.write(
                "fma", p.value(f"math.fma {x}, {y}, {z} : {text}"), ty, fused, np.abs(a * b) < 4 * np.abs(fused), ulps=1
            )
            both = p.value(f"math.sincos {x} : {text}", 2)
            p.write("sincos sine", f"{both}#0", ty, np.sin(a), ulps=4)
            p.write("sincos cosine", f"{both}#1", ty, np.cos(a), ulps=4)
            for power in INTEGERS:
                n = rng.integers(-5, 6, a.shape)
                result = p.value(f"math.fpowi {x}, {p.read(power, n)} : {text}, {value_type(shape, power)}")
                p.write(f"fpowi {power}", result, ty, ty.round(a.astype(np.longdouble) ** n), ulps=4)
            yield p
    p = Lanes("fpowi of a large odd power", (8, 1, 1))
    for power in (I32, I64):
        n = (1 << 25) + np.arange(8)
        result = p.value(f"math.fpowi {p.read(F32, np.full(8, -1.0))}, {p.read(power, n)} : f32, {power}")
        p.write(power.name, result, F32, 1.0 - n % 2 * 2)
    yield p


def integer_power(base: int, exponent: int, bits: int) -> int:
    return pow(base, exponent, 1 << bits) if exponent >= 0 else base ** (exponent % 2) if abs(base) == 1 else 0


@family
def integer_math(rng: Generator, _: Chip) -> Iterator[Program]:
    each = np.frompyfunc
    for ty in (*INTEGERS, Type("i24", 24)):
        for shape in SHAPES:
            text, bits = value_type(shape, ty), ty.bits
            p = Lanes(text, (64, 1, 1))
            a, b = (ty.random(rng, (64, *shape)).astype(object) for _ in range(2))
            # Undefined: a zero divisor, a quotient that overflows, and a negative power of zero.
            b = np.where((b == 0) | (b == -1) & (a == -(1 << bits - 1)) | (a == 0) & (b < 0), 3, b)
            u, v, x, y = ty.unsigned(a), ty.unsigned(b), p.read(ty, a), p.read(ty, b)
            quotient = abs(a) // abs(b) * np.where((a < 0) == (b < 0), 1, -1)
            binary = {"ceildivsi": -(-a // b), "floordivsi": a // b, "ceildivui": -(-u // v), "divsi": quotient}
            for op, expected in (binary | {"remsi": a - quotient * b, "divui": u // v, "remui": u % v}).items():
                p.write(op, p.value(f"arith.{op} {x}, {y} : {text}"), ty, expected)
            length, count = each(int.bit_length, 1, 1), each(int.bit_count, 1, 1)
            trailing = np.where(u == 0, bits, length(u & -u) - 1)
            for op, expected in {"absi": abs(a), "ctlz": bits - length(u), "cttz": trailing, "ctpop": count(u)}.items():
                p.write(op, p.value(f"math.{op} {x} : {text}"), ty, expected)
            powers = each(integer_power, 3, 1)(a, b, bits)
            p.write("ipowi", p.value(f"math.ipowi {x}, {y} : {text}"), ty, powers)
            yield p


@family
def extended_arithmetic(rng: Generator, _: Chip) -> Iterator[Program]:
    for shape in SHAPES:
        p = Lanes(f"of shape {list(shape)}", (64, 1, 1))
        for ty in INTEGERS:
            a, b = ty.random(rng, (2, 64, *shape)).astype(object)
            u, v = ty.unsigned(a), ty.unsigned(b)
            operands = f"{p.read(ty, a)}, {p.read(ty, b)} : {value_type(shape, ty)}"
            for op, product in (("mulsi_extended", a * b), ("mului_extended", u * v)):
                p.write(f"{op} {ty}", p.value(f"arith.{op} {operands}", 2) + "#1", ty, product >> ty.bits)
            carry = p.value(f"arith.addui_extended {operands}, {value_type(shape, I1)}", 2)
            p.write(f"addui_extended {ty}", f"{carry}#1", I1, (u + v) >> ty.bits)
        yield p


def near_ties(rng: Generator, wide: Type, narrow: Type, shape: tuple[int, ...]) -> Array:
    """Values of `wide` at, just above and just below the midpoints between those of `narrow`."""
    midpoints = (2 * rng.integers(1 << narrow.fraction, 2 << narrow.fraction, shape) + 1) * rng.choice([-1, 1], shape)
    return wide.round(midpoints / 2.0**narrow.fraction * (1 + rng.integers(-1, 2, shape) * 2.0**-wide.fraction))


@family
def conversions(rng: Generator, _: Chip) -> Iterator[Program]:
    def add(p: Lanes, op: str, source: Type, target: Type, values: Array, expected: Any, how: str = "") -> None:
        types = f"{value_type(values.shape[1:], source)} to {value_type(values.shape[1:], target)}"
        p.write(f"{op} {types}", p.value(f"arith.{op} {p.read(source, values)} {how} : {types}"), target, expected)

    for ty in FLOATS:
        p = Lanes(ty.name, (64, 1, 1))
        for shape in ((64,), (64, 3)):
            for other in (it for it in FLOATS if it.bits != ty.bits):
                op = "extf" if other.bits < ty.bits else "truncf"
                for values in (other.random(rng, shape), near_ties(rng, other, ty, shape)):
                    add(p, op, other, ty, values, ty.round(values))
            for integer in (I1, *INTEGERS):
                values = integer.random(rng, shape)
                add(p, "sitofp", integer, ty, values, ty.round(values))
                add(p, "uitofp", integer, ty, values, ty.round(integer.encode(values)))
                values = ty.round(rng.uniform(-0.9, 0.9, shape) * 2.0 ** min(integer.bits - 1, ty.bias))
                add(p, "fptosi", ty, integer, values, np.frompyfunc(int, 1, 1)(values))
                add(p, "fptoui", ty, integer, np.abs(values) * 2, np.frompyfunc(int, 1, 1)(np.abs(values) * 2))
        yield p
    modes = {"to_nearest_even": np.rint, "downward": np.floor, "upward": np.ceil, "toward_zero": np.trunc}
    for wide, narrow in ((F32, F16), (F32, BF16), (F64, F32)):
        p = Lanes(f"{wide} to {narrow} with a rounding mode", (64, 1, 1))
        for mode, direction in modes.items():
            values = wide.random(rng, 64, edges=0)
            add(p, "truncf", wide, narrow, values, narrow.round(values, direction), mode)
            p.checks[-1].label = mode
        yield p
    for op, source, target in (("extf", F8, F32), ("truncf", F32, F8)):
        p, values = Lanes(f"{source} to {target}", (64, 1, 1)), source.random(rng, 64)
        add(p, op, source, target, values, target.round(values))
        yield p


@family
def complex_math(rng: Generator, _: Chip) -> Iterator[Program]:
    functions: dict[str, Any] = {"mul": np.multiply, "div": np.divide, "exp": np.exp, "log": np.log, "sqrt": np.sqrt}
    functions |= {"sin": np.sin, "cos": np.cos, "tanh": np.tanh, "conj": np.conj, "pow": np.power}
    p, (a, b) = Lanes("f64", (64, 1, 1)), rng.normal(size=(2, 64)) + 1j * rng.normal(size=(2, 64))
    x, y = (p.value(f"complex.create {p.read(F64, it.real)}, {p.read(F64, it.imag)} : complex<f64>") for it in (a, b))
    for op, function in functions.items():
        result = p.value(f"complex.{op} {', '.join([x, y][: function.nin])} : complex<f64>")
        expected = function(*[a, b][: function.nin])
        for part, values in (("re", expected.real), ("im", expected.imag)):
            p.write(f"{op} {part}", p.value(f"complex.{part} {result} : complex<f64>"), F64, values, ulps=1 << 24)
    yield p
