"""The plain operations of `arith`, `index` and `complex`."""

from collections.abc import Iterator

import numpy as np
from numpy.random import Generator

from conformance.numbers import F32, F64, FLOATS, I1, I8, I32, I64, INTEGERS, Array, Type, value_type
from conformance.programs import Chip, Lanes, Program, family


def integer_results(ty: Type, a: Array, b: Array) -> dict[str, Array]:
    u, v = ty.unsigned(a), ty.unsigned(b)
    results = {"addi": a + b, "subi": a - b, "muli": a * b, "andi": a & b, "ori": a | b, "xori": a ^ b}
    return results | {
        "maxsi": np.maximum(a, b),
        "minsi": np.minimum(a, b),
        "maxui": np.maximum(u, v),
        "minui": np.minimum(u, v),
    }


def comparisons(ty: Type, a: Array, b: Array) -> dict[str, Array]:
    orders = {"lt": np.less, "le": np.less_equal, "gt": np.greater, "ge": np.greater_equal}
    signed = {f"s{name}": test(a, b) for name, test in orders.items()}
    return (
        signed
        | {f"u{name}": test(ty.unsigned(a), ty.unsigned(b)) for name, test in orders.items()}
        | {"eq": a == b, "ne": a != b}
    )


@family
def integer_operations(rng: Generator, _: Chip) -> Iterator[Program]:
    for ty in (I1, Type("i4", 4), *INTEGERS):
        p = Lanes(ty.name, (64, 1, 1))
        for shape in ((), (2,)):
            text, (a, b) = value_type(shape, ty), ty.random(rng, (2, 64, *shape)).astype(object)
            count = rng.integers(0, ty.bits, a.shape).astype(object)
            x, y, n = (p.read(ty, it) for it in (a, b, count))
            for op, expected in integer_results(ty, a, b).items():
                p.write(op, p.value(f"arith.{op} {x}, {y} : {text}"), ty, expected)
            for op, expected in {"shli": a << count, "shrsi": a >> count, "shrui": ty.unsigned(a) >> count}.items():
                p.write(op, p.value(f"arith.{op} {x}, {n} : {text}"), ty, expected)
            for test, expected in comparisons(ty, a, b).items():
                p.write(test, p.value(f"arith.cmpi {test}, {x}, {y} : {text}"), I1, expected)
            for op, expected in (("extsi", a), ("extui", ty.unsigned(a))) if ty != I64 else ():
                p.write(op, p.value(f"arith.{op} {x} : {text} to {value_type(shape, I64)}"), I64, expected)
        yield p


@family
def float_operations(rng: Generator, _: Chip) -> Iterator[Program]:
    for ty in FLOATS:
        p = Lanes(ty.name, (64, 1, 1))
        for shape in ((), (2,)):
            text, (a, b) = value_type(shape, ty), ty.random(rng, (2, 64, *shape))
            x, y, is_unordered = p.read(ty, a), p.read(ty, b), np.isnan(a) | np.isnan(b)
            for op, expected in {"addf": a + b, "mulf": a * b}.items():
                p.write(op, p.value(f"arith.{op} {x}, {y} : {text}"), ty, expected)
            orders = {"eq": a == b, "gt": a > b, "ge": a >= b, "lt": a < b, "le": a <= b, "ne": (a < b) | (a > b)}
            tests = {f"o{name}": it for name, it in orders.items()} | {
                f"u{name}": it | is_unordered for name, it in orders.items()
            }
            for test, expected in (tests | {"ord": ~is_unordered, "uno": is_unordered}).items():
                p.write(test, p.value(f"arith.cmpf {test}, {x}, {y} : {text}"), I1, expected)
        yield p


@family
def index_operations(rng: Generator, _: Chip) -> Iterator[Program]:
    for ty, flags in ((I64, []), (I32, ["--index-bitwidth=32"])):
        p, (a, b) = Lanes(f"of {ty.bits} bits", (64, 1, 1), flags=flags), ty.random(rng, (2, 64)).astype(object)
        b, count = np.where((b == 0) | (b == -1), 3, b), rng.integers(0, 32, 64).astype(object)
        x, y = (p.value(f"index.casts {p.read(ty, it)} : {ty} to index") for it in (a, b))
        n = p.value(f"arith.index_castui {p.read(I8, count)} : i8 to index")
        u, v, quotient = ty.unsigned(a), ty.unsigned(b), abs(a) // abs(b) * np.where((a < 0) == (b < 0), 1, -1)
        results = {f"{op[:-1]} {x}, {y}": it for op, it in integer_results(ty, a, b).items()}
        divisions = {"divs": quotient, "rems": a - quotient * b, "divu": u // v, "remu": u % v}
        divisions |= {"ceildivs": -(-a // b), "ceildivu": -(-u // v), "floordivs": a // b}
        results |= {f"{op} {x}, {y}": it for op, it in divisions.items()}
        results |= {f"shl {x}, {n}": a << count, f"shrs {x}, {n}": a >> count, f"shru {x}, {n}": u >> count}
        results |= {"constant -7": 0 * a - 7, "sizeof": 0 * a + ty.bits}
        for op, expected in results.items():
            p.write(op, p.value(f"index.castu {p.value(f'index.{op}')} : index to {ty}"), ty, expected)
        for test, expected in comparisons(ty, a, b).items():
            p.write(test, p.value(f"index.cmp {test}({x}, {y})"), I1, expected)
        p.write("true", p.value("index.bool.constant true"), I1, 0 * a + 1)
        yield p


@family
def complex_operations(rng: Generator, _: Chip) -> Iterator[Program]:
    for ty in (F32, F64):
        p, kind = Lanes(ty.name, (64, 1, 1)), f"complex<{ty}>"
        # Away from the axes, so that no part of a result is small beside the other.
        a, b = ty.round(rng.uniform(0.3, 0.6, (2, 64))) + 1j * ty.round(rng.uniform(0.9, 1.2, (2, 64)))
        b = b * 4
        x, y = (p.value(f"complex.create {p.read(ty, it.real)}, {p.read(ty, it.imag)} : {kind}") for it in (a, b))
        results = {f"add {x}, {y}": a + b, f"sub {x}, {y}": a - b, f"neg {x}": -a, f"sign {x}": a / abs(a)}
        results |= {
            f"expm1 {y}": np.exp(b) - 1,
            f"log1p {x}": np.log(1 + a),
            f"rsqrt {x}": a**-0.5,
            f"tan {x}": np.tan(a),
        }
        results |= {f"atan2 {x}, {y}": np.arctan(a / b), f"constant [1.5 : {ty}, -2.0 : {ty}]": 0 * a + 1.5 - 2j}
        texts = {f"{op} : {kind}": it for op, it in results.items()} | {f"powi {x}, %i2 : {kind}, i32": a * a}
        for op, expected in texts.items():
            result = p.value(f"complex.{op}")
            for part, values in (("re", expected.real), ("im", expected.imag)):
                is_large = np.abs(values) > np.abs(expected) / 8
                p.write(op, p.value(f"complex.{part} {result} : {kind}"), ty, values, is_large, ulps=256)
        for op, expected in {"abs": abs(a), "angle": np.angle(a)}.items():
            p.write(op, p.value(f"complex.{op} {x} : {kind}"), ty, expected, ulps=4)
        p.write("eq", p.value(f"complex.eq {x}, {y} : {kind}"), I1, a == b)
        p.write("neq", p.value(f"complex.neq {x}, {y} : {kind}"), I1, a != b)
        if ty == F32:
            bits = a.astype("c8").view("i8")
            p.write("to bits", p.value(f"complex.bitcast {x} : {kind} to i64"), I64, bits)
            made = p.value(f"complex.bitcast {p.read(I64, bits)} : i64 to {kind}")
            p.write("from bits", p.value(f"complex.im {made} : {kind}"), ty, a.imag)
        yield p
