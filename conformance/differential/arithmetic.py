"""Expressions on integers and floats, alike for scalars and vectors."""

from collections.abc import Callable
from typing import Any

import numpy as np

from conformance.differential.choices import Choices, expression
from conformance.differential.tree import Expression, Kind, Writer
from conformance.families.reducing import combine
from conformance.numbers import FLOATS, I1, INTEGERS, Array

ORDERS: dict[str, Any] = {"lt": np.less, "le": np.less_equal, "gt": np.greater, "ge": np.greater_equal, "eq": np.equal}


def operation(kind: Kind, text: str, compute: Callable[..., Array], *operands: Expression) -> Expression:
    """One operation, in whose `text` each `{}` is an operand."""
    return Expression(kind, lambda out, *names: out.value(text.format(*names)), lambda _, *it: compute(*it), operands)


def with_constant(out: Writer, op: str, kind: Kind, value: str, number: int | float) -> str:
    return out.value(f"arith.{op} {value}, {out.constant(kind, number)} : {kind}")


def unless(out: Writer, kind: Kind, is_bad: str, number: int | float, value: str) -> str:
    return out.value(f"arith.select {is_bad}, {out.constant(kind, number)}, {value} : {kind.of(I1)}, {kind}")


def without_nan(out: Writer, kind: Kind, value: str) -> str:
    return unless(out, kind, out.value(f"arith.cmpf uno, {value}, {value} : {kind}"), 1.0, value)


@expression(8)
def integer_pair(c: Choices, kind: Kind) -> Expression | None:
    results: dict[str, Any] = {"addi": np.add, "subi": np.subtract, "muli": np.multiply, "xori": np.bitwise_xor}
    results |= {"andi": np.bitwise_and, "ori": np.bitwise_or, "maxsi": np.maximum, "minsi": np.minimum}
    results["maxui"] = lambda a, b: np.maximum(kind.unsigned(a), kind.unsigned(b))
    results["minui"] = lambda a, b: np.minimum(kind.unsigned(a), kind.unsigned(b))
    op = c.one_of([*results, "addi", "muli", "muli", "andi"])
    text = f"arith.{op} {{}}, {{}} : {kind}"
    return None if kind.ty.fraction else operation(kind, text, results[op], c.value(kind), c.value(kind))


@expression(2)
def few_bits(c: Choices, kind: Kind) -> Expression | None:
    """A value that LLVM knows to be small, for which it has cheaper instructions."""
    if kind.ty.fraction or kind.ty.bits < 8:
        return None
    bits = min(c.one_of([1, 4, 8, 12, 16, 23, 24, 25, 31, 32]), kind.ty.bits - 1)
    if c.chance(0.4):
        cut = kind.ty.bits - bits
        emit = lambda out, a: with_constant(out, "shrsi", kind, with_constant(out, "shli", kind, a, cut), cut)  # noqa: E731
        return Expression(kind, emit, lambda _, a: a << 64 - bits >> 64 - bits, (c.value(kind),))
    mask = (1 << bits) - 1
    return Expression(
        kind, lambda out, a: with_constant(out, "andi", kind, a, mask), lambda _, a: a & mask, (c.value(kind),)
    )


@expression(3)
def shift(c: Choices, kind: Kind) -> Expression | None:
    if kind.ty.fraction or kind.ty == I1:
        return None
    op, bits = c.one_of(["shli", "shrsi", "shrui"]), kind.ty.bits

    def emit(out: Writer, a: str, count: str) -> str:
        return out.value(f"arith.{op} {a}, {with_constant(out, 'remui', kind, count, bits)} : {kind}")

    def compute(_: object, a: Array, count: Array) -> Array:
        count = kind.unsigned(count) % np.uint64(bits)
        results = {"shli": kind.unsigned(a) << count, "shrui": kind.unsigned(a) >> count}
        return results.get(op, a >> count.astype(np.int64))

    return Expression(kind, emit, compute, (c.value(kind), c.value(kind)))


@expression(2)
def division(c: Choices, kind: Kind) -> Expression | None:
    """A divisor of 0 becomes 1, and so does one of -1 whose quotient would overflow."""
    if kind.ty.fraction or kind.ty == I1:
        return None
    op = c.one_of(["divsi", "remsi", "divui", "remui", "ceildivsi", "floordivsi", "ceildivui"])
    lowest = -1 << kind.ty.bits - 1

    def emit(out: Writer, a: str, b: str) -> str:
        tests = [with_constant(out, "cmpi eq,", kind, *it) for it in ((b, 0), (b, -1), (a, lowest))]
        overflows = out.value(f"arith.andi {tests[1]}, {tests[2]} : {kind.of(I1)}")
        is_bad = out.value(f"arith.ori {tests[0]}, {overflows} : {kind.of(I1)}")
        return out.value(f"arith.{op} {a}, {unless(out, kind, is_bad, 1, b)} : {kind}")

    def compute(_: object, a: Array, b: Array) -> Array:
        b = np.where((b == 0) | (b == -1) & (a == lowest), 1, b)
        a, b = (kind.unsigned(a), kind.unsigned(b)) if op.endswith("ui") else (a, b)
        rest = np.fmod(a, b)
        results = {"div": (a - rest) // b, "rem": rest, "floordiv": a // b, "ceildiv": a // b + (rest != 0)}
        return np.asarray(results[op[:-2]])

    return Expression(kind, emit, compute, (c.value(kind), c.value(kind)))


@expression(1)
def wide_result(c: Choices, kind: Kind) -> Expression | None:
    """The high half of a product."""
    if kind.ty.fraction:
        return None
    op = c.one_of(["mulsi_extended", "mului_extended"])

    def compute(_: object, *factors: Array) -> Array:
        a, b = ((kind.unsigned(it) if op.startswith("mulu") else it).astype(object) for it in factors)
        return kind.ty.round(a * b >> kind.ty.bits)

    emit = lambda out, a, b: out.value(f"arith.{op} {a}, {b} : {kind}", 2) + "#1"  # noqa: E731
    return Expression(kind, emit, compute, (c.value(kind), c.value(kind)))


@expression(1)
def bit_counts(c: Choices, kind: Kind) -> Expression | None:
    if kind.ty.fraction:
        return None
    bits = kind.ty.bits
    counts: dict[str, Callable[[int], int]] = {
        "ctpop": int.bit_count,
        "ctlz": lambda it: bits - it.bit_length(),
        "cttz": lambda it: (it & -it).bit_length() - 1 if it else bits,
        "absi": lambda it: min(it, (1 << bits) - it),
    }
    op = c.one_of(list(counts))
    count = np.frompyfunc(counts[op], 1, 1)
    return operation(
        kind, f"math.{op} {{}} : {kind}", lambda a: kind.ty.round(count(kind.unsigned(a).astype(object))), c.value(kind)
    )


@expression(8)
def float_pair(c: Choices, kind: Kind) -> Expression | None:
    """An `f64` is over twice as precise as the other floats, so a result that is rounded through it is right."""
    results: dict[str, Any] = {"addf": np.add, "subf": np.subtract, "mulf": np.multiply, "divf": np.divide}
    results["minimumf"] = lambda a, b: combine("minimumf", kind.ty, a, b)
    results["maximumf"] = lambda a, b: combine("maximumf", kind.ty, a, b)
    op = c.one_of([*results, "addf", "mulf"])
    text = f"arith.{op} {{}}, {{}} : {kind}"
    return operation(kind, text, results[op], c.value(kind), c.value(kind)) if kind.ty.fraction else None


@expression(3)
def float_alone(c: Choices, kind: Kind) -> Expression | None:
    results: dict[str, Any] = {"arith.negf": np.negative, "math.absf": np.abs, "math.floor": np.floor}
    results |= {"math.ceil": np.ceil, "math.trunc": np.trunc, "math.roundeven": np.rint, "math.sqrt": np.sqrt}
    op = c.one_of(list(results))
    return operation(kind, f"{op} {{}} : {kind}", results[op], c.value(kind)) if kind.ty.fraction else None


@expression(10)
def comparison(c: Choices, kind: Kind) -> Expression | None:
    if kind.ty != I1:
        return None
    compared, order = kind.of(c.one_of(c.types)), c.one_of(list(ORDERS))
    test, operands = ORDERS[order], (c.value(compared), c.value(compared))
    if compared.ty.fraction:
        results = {f"cmpf o{order}": test, f"cmpf u{order}": lambda a, b: test(a, b) | np.isnan(a) | np.isnan(b)}
    elif order == "eq":
        results = {"cmpi eq": test, "cmpi ne": np.not_equal}
    else:
        results = {f"cmpi s{order}": test, f"cmpi u{order}": lambda *it: test(*map(compared.unsigned, it))}
    op = c.one_of(list(results))
    return operation(kind, f"arith.{op}, {{}}, {{}} : {compared}", results[op], *operands)


@expression(2)
def select(c: Choices, kind: Kind) -> Expression:
    condition = c.one_of([Kind(I1), kind.of(I1)])
    text = f"arith.select {{}}, {{}}, {{}} : {condition}, {kind}"
    return operation(kind, text, np.where, c.value(condition), c.value(kind), c.value(kind))


@expression(5)
def conversion(c: Choices, kind: Kind) -> Expression | None:
    source = kind.of(c.one_of([*c.types, *c.types, I1, c.one_of(INTEGERS + FLOATS)]))
    is_signed, grows = c.chance(0.5), source.ty.bits < kind.ty.bits
    letter, read = ("s", np.asarray) if is_signed else ("u", source.unsigned)
    if source.ty.fraction and not kind.ty.fraction:
        return float_to_integer(c, source, kind, is_signed)
    if kind.ty.fraction and not source.ty.fraction:
        op = f"{letter}itofp"
    elif source.ty.bits == kind.ty.bits:
        return None
    elif kind.ty.fraction:
        op, read = "extf" if grows else "truncf", np.asarray
    else:
        op = f"ext{letter}i" if grows else "trunci"
    return operation(kind, f"arith.{op} {{}} : {source} to {kind}", read, c.value(source))


def float_to_integer(c: Choices, source: Kind, kind: Kind, is_signed: bool) -> Expression:
    """What does not fit becomes 0."""
    limit = min(2.0 ** (kind.ty.bits - is_signed), 2.0**source.ty.bias)
    least = -limit if is_signed else 0.0

    def emit(out: Writer, a: str) -> str:
        for test, bound in (("uge", limit), ("ult", least)):
            a = unless(out, source, with_constant(out, f"cmpf {test},", source, a, bound), 0.0, a)
        return out.value(f"arith.fpto{'s' if is_signed else 'u'}i {a} : {source} to {kind}")

    def compute(_: object, a: Array) -> Array:
        return np.where((a >= least) & (a < limit), a, 0).astype(np.int64 if is_signed else np.uint64)

    return Expression(kind, emit, compute, (c.value(source),))


@expression(1)
def bitcast(c: Choices, kind: Kind) -> Expression | None:
    """A NaN's bits are not defined, so none is looked at."""
    others = INTEGERS if kind.ty.fraction else FLOATS
    sources = [kind.of(ty) for ty in others if ty.bits == kind.ty.bits]
    if not sources:
        return None
    source = c.one_of(sources)

    def emit(out: Writer, a: str) -> str:
        return out.value(f"arith.bitcast {a if kind.ty.fraction else without_nan(out, source, a)} : {source} to {kind}")

    def compute(_: object, a: Array) -> Array:
        return kind.ty.decode(source.ty.encode(a if kind.ty.fraction else np.where(np.isnan(a), 1, a)))

    return Expression(kind, emit, compute, (c.value(source),))


@expression(0.5)
def thread_number(_: Choices, kind: Kind) -> Expression | None:
    def emit(out: Writer) -> str:
        return out.value(f"arith.index_cast %thread : index to {kind}")

    is_fit = kind.ty in INTEGERS and not kind.length
    return Expression(kind, emit, lambda machine: np.arange(machine.threads)[:, None]) if is_fit else None
