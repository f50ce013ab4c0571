"""Small expressions that know both their MLIR and their value. Integers are held as unsigned, and floats as float64."""

from __future__ import annotations

import operator
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from conformance.numbers import I1, Array, Type

# A result's numbers, and where it is neither poison nor undefined.
Outcome = tuple[Array, Any]


@dataclass(frozen=True)
class Term:
    """In `text`, `{0}` is the first operand, `{t0}` its type and `{t}` the result's. A variable's text is its name."""

    ty: Type
    text: str
    operands: tuple[Term, ...] = ()
    compute: Callable[..., Outcome] = field(compare=False, default=lambda: (np.zeros(1), True))
    # Which of the operation's results it is, if that has two.
    result: int | None = None
    # A constant's value.
    number: float | None = None

    @property
    def is_variable(self) -> bool:
        return not self.operands and self.number is None

    def __str__(self) -> str:
        if not self.operands:
            return f"{self.text}:{self.ty}" if self.number is None else f"{self.number}:{self.ty}"
        words = [word for word in self.text.split(" :")[0].replace(",", "").split() if "{" not in word]
        name = ".".join(words) or self.text.split("(")[0]
        suffix = "" if self.result is None else f"#{self.result}"
        return f"{name.removeprefix('arith.')}{suffix}:{self.ty}({', '.join(map(str, self.operands))})"

    def evaluate(self, read: Callable[[Term], Array]) -> Outcome:
        if self.is_variable:
            return read(self), True
        inputs = [operand.evaluate(read) for operand in self.operands]
        values, is_defined = self.compute(*(values for values, _ in inputs))
        for _, operand_is_defined in inputs:
            is_defined = is_defined & operand_is_defined
        return self.ty.round(values) if self.ty.fraction else wrap(self.ty, values), is_defined


def wrap(ty: Type, values: Any) -> Array:
    """Python's integers, which never overflow, cut to the type's bits."""
    return np.asarray(np.asarray(values).astype(object) % (1 << ty.bits))


def signed(ty: Type, values: Array) -> Array:
    return np.asarray(values - (values >> ty.bits - 1 << ty.bits))


def variable(name: str, ty: Type) -> Term:
    return Term(ty, name)


def constant(ty: Type, number: float) -> Term:
    if ty.fraction:
        number = float(ty.round(number))
        return Term(ty, hex(int(ty.encode([number])[0])), (), lambda: (np.full(1, number), True), number=number)
    bits = int(number) % (1 << ty.bits)
    return Term(ty, str(bits), (), lambda: (np.full(1, bits, object), True), number=bits)


Operand = Term | float


def like(model: Term, operand: Operand) -> Term:
    return operand if isinstance(operand, Term) else constant(model.ty, operand)


def fits(ty: Type, values: Array, is_signed: bool) -> Array:
    least = -(1 << ty.bits - 1) if is_signed else 0
    return np.asarray((values >= least) & (values < least + (1 << ty.bits)), bool)


def wrapping(name: str, a: Term, b: Operand, flags: str = "") -> Term:
    """`addi`, `subi`, `muli` or `shli`, with any of the flags `nsw` and `nuw`."""
    ty = a.ty
    exact = {"addi": operator.add, "subi": operator.sub, "muli": operator.mul, "shli": operator.lshift}[name]

    def compute(x: Array, y: Array) -> Outcome:
        is_defined: Any = np.asarray(y < ty.bits, bool) if name == "shli" else True
        y = y % ty.bits if name == "shli" else y
        if "nuw" in flags:
            is_defined = is_defined & fits(ty, exact(x, y), False)
        if "nsw" in flags:
            is_defined = is_defined & fits(ty, exact(signed(ty, x), y if name == "shli" else signed(ty, y)), True)
        return exact(x, y), is_defined

    overflow = f" overflow<{flags}>" if flags else ""
    return Term(ty, f"arith.{name} {{0}}, {{1}}{overflow} : {{t}}", (a, like(a, b)), compute)


PLAIN: dict[str, Any] = {
    "andi": operator.and_,
    "ori": operator.or_,
    "xori": operator.xor,
    "minui": np.minimum,
    "maxui": np.maximum,
    "minsi": np.minimum,
    "maxsi": np.maximum,
}


def binary(name: str, a: Term, b: Operand) -> Term:
    """An operation of `arith` on two integers that is defined for all of them, or a shift."""
    ty = a.ty
    if name in ("addi", "subi", "muli", "shli"):
        return wrapping(name, a, b)

    def compute(x: Array, y: Array) -> Outcome:
        if name.startswith("shr"):
            return (signed(ty, x) if name == "shrsi" else x) >> y % ty.bits, np.asarray(y < ty.bits, bool)
        return (PLAIN[name](signed(ty, x), signed(ty, y)) if name.endswith("si") else PLAIN[name](x, y)), True

    return Term(ty, f"arith.{name} {{0}}, {{1}} : {{t}}", (a, like(a, b)), compute)


def divide(name: str, a: Term, b: Operand) -> Term:
    """The divisor must be safe for every input, since a division by zero is no mere poison."""
    ty = a.ty

    def compute(x: Array, y: Array) -> Outcome:
        if name.endswith("si"):
            x, y = signed(ty, x), signed(ty, y)
        toward_zero = np.where((x < 0) == (y < 0), x // y, -(-x // y))
        results = {"div": toward_zero, "rem": x - toward_zero * y, "floordiv": x // y, "ceildiv": -(-x // y)}
        return results[name[:-2]], True

    return Term(ty, f"arith.{name} {{0}}, {{1}} : {{t}}", (a, like(a, b)), compute)


def resize(a: Term, ty: Type, is_signed: bool = False, flags: str = "") -> Term:
    if ty.bits == a.ty.bits:
        return a

    def compute(x: Array) -> Outcome:
        is_defined: Any = fits(ty, x, False) if "nuw" in flags else True
        is_defined = is_defined & (fits(ty, signed(a.ty, x), True) if "nsw" in flags else True)
        return signed(a.ty, x) if is_signed else x, is_defined

    name = "trunci" if ty.bits < a.ty.bits else "extsi" if is_signed else "extui"
    overflow = f" overflow<{flags}>" if flags and name == "trunci" else ""
    flags = flags if overflow else ""
    return Term(ty, f"arith.{name} {{0}}{overflow} : {{t0}} to {{t}}", (a,), compute)


def through_index(a: Term, narrow: Type, is_signed: bool) -> Term:
    """An i64 that goes to `index`, to `narrow`, and back the same way."""
    name, index = "arith.index_cast" if is_signed else "arith.index_castui", Type("index", 64)
    for ty in (index, narrow, index, a.ty):
        a = Term(ty, f"{name} {{0}} : {{t0}} to {{t}}", (a,), reading(a.ty, is_signed))
    return a


def reading(ty: Type, is_signed: bool) -> Callable[[Array], Outcome]:
    return lambda x: (signed(ty, x) if is_signed else x, True)


ORDERS: dict[str, Any] = {name: getattr(operator, name) for name in ("eq", "ne", "lt", "le", "gt", "ge")}
INTEGER_TESTS = ["eq", "ne", *(sign + order for sign in "su" for order in ("lt", "le", "gt", "ge"))]
FLOAT_TESTS = [kind + order for kind in "ou" for order in ORDERS] + ["ord", "uno"]


def compare(test: str, a: Term, b: Operand) -> Term:
    def of_integers(x: Array, y: Array) -> Outcome:
        x, y = (signed(a.ty, it) if test[0] == "s" else it for it in (x, y))
        return np.asarray(ORDERS[test[-2:]](x, y), int), True

    def of_floats(x: Array, y: Array) -> Outcome:
        is_unordered = np.isnan(x) | np.isnan(y)
        if_ordered = ORDERS[test[1:]](x, y) if test[1:] in ORDERS else test == "ord"
        return np.where(is_unordered, test[0] == "u", if_ordered).astype(int), True

    name, compute = ("cmpf", of_floats) if a.ty.fraction else ("cmpi", of_integers)
    return Term(I1, f"arith.{name} {test}, {{0}}, {{1}} : {{t0}}", (a, like(a, b)), compute)


def select(condition: Term, a: Term, b: Operand) -> Term:
    text = "arith.select {0}, {1}, {2} : {t0}, {t}"

    def compute(flags: Array, x: Array, y: Array) -> Outcome:
        return np.where(flags != 0, x, y), True

    return Term(a.ty, text, (condition, a, like(a, b)), compute)


def carry(a: Term, b: Operand, result: int) -> Term:
    """The sum or the carry of `arith.addui_extended`."""
    text, bits = "arith.addui_extended {0}, {1} : {t0}, {flags}", a.ty.bits
    return Term(I1 if result else a.ty, text, (a, like(a, b)), lambda x, y: (x + y >> bits * result, True), result)


def high_product(a: Term, b: Operand, is_signed: bool) -> Term:
    def compute(x: Array, y: Array) -> Outcome:
        return (signed(a.ty, x) * signed(a.ty, y) if is_signed else x * y) >> a.ty.bits, True

    name = "mulsi_extended" if is_signed else "mului_extended"
    return Term(a.ty, f"arith.{name} {{0}}, {{1}} : {{t0}}", (a, like(a, b)), compute, 1)


def intrinsic(name: str, *operands: Term) -> Term:
    """One of LLVM's intrinsics on integers of one type."""
    ty, bits = operands[0].ty, operands[0].ty.bits
    top = 1 << bits - 1

    def with_sign(x: int) -> int:
        return x - (x & top) * 2

    rules: dict[str, Callable[..., int]] = {
        "bswap": lambda x: int.from_bytes(x.to_bytes(bits // 8, "little"), "big"),
        "bitreverse": lambda x: int(f"{x:0{bits}b}"[::-1], 2),
        "fshl": lambda x, y, n: (x << bits | y) << n % bits >> bits,
        "fshr": lambda x, y, n: (x << bits | y) >> n % bits,
        "uadd.sat": lambda x, y: min(x + y, 2 * top - 1),
        "usub.sat": lambda x, y: max(x - y, 0),
        "sadd.sat": lambda x, y: max(min(with_sign(x) + with_sign(y), top - 1), -top),
        "ssub.sat": lambda x, y: max(min(with_sign(x) - with_sign(y), top - 1), -top),
    }
    places = range(len(operands))
    text = f"llvm.intr.{name}({', '.join(f'{{{n}}}' for n in places)}) : ({', '.join('{t}' for _ in places)}) -> {{t}}"
    return Term(ty, text, operands, lambda *it: (np.frompyfunc(rules[name], len(it), 1)(*it), True))


def count_bits(name: str, a: Term) -> Term:
    """`ctlz`, `cttz`, `ctpop` or `absi`."""
    bits = a.ty.bits
    rules: dict[str, Callable[[int], int]] = {
        "ctlz": lambda x: bits - x.bit_length(),
        "cttz": lambda x: (x & -x).bit_length() - 1 if x else bits,
        "ctpop": int.bit_count,
        "absi": lambda x: min(x, (1 << bits) - x),
    }
    return Term(
        a.ty, f"math.{name} {{0}} : {{t}}", (a,), lambda x: (np.asarray(np.frompyfunc(rules[name], 1, 1)(x)), True)
    )


def extreme(name: str, x: Array, y: Array) -> Outcome:
    takes_x = (x > y) | (x == y) & np.signbit(y) if name.startswith("max") else (x < y) | (x == y) & np.signbit(x)
    if name.endswith("numf"):
        # Of two zeros either may be given.
        is_defined = ~((x == 0) & (y == 0) & (np.signbit(x) != np.signbit(y)))
        return np.where(takes_x | np.isnan(y), x, y), is_defined
    return np.where(takes_x | np.isnan(x), x, y), True


def on_floats(name: str, a: Term, *others: Operand) -> Term:
    """An operation of `arith` or `math` whose result is exact, or is rounded once."""
    rules: dict[str, Any] = {"addf": np.add, "subf": np.subtract, "mulf": np.multiply, "divf": np.divide}
    rules |= {"negf": np.negative, "absf": np.abs, "floor": np.floor, "ceil": np.ceil, "trunc": np.trunc}
    rules |= {"roundeven": np.rint, "sqrt": np.sqrt}

    def compute(*values: Array) -> Outcome:
        if name == "copysign":
            # A NaN's sign is not settled.
            return np.copysign(*values), ~np.isnan(values[1])
        return (rules[name](*values), True) if name in rules else extreme(name, *values)

    dialect = "arith" if name.endswith("f") and name != "absf" else "math"
    operands = (a, *(like(a, other) for other in others))
    return Term(
        a.ty, f"{dialect}.{name} {', '.join(f'{{{n}}}' for n in range(len(operands)))} : {{t}}", operands, compute
    )


def convert(a: Term, ty: Type, is_signed: bool = True) -> Term:
    """Between floats, or between a float and an integer. The widths of two floats must differ."""
    if a.ty == ty:
        return a

    def to_integer(x: Array) -> Outcome:
        whole = np.asarray(np.frompyfunc(int, 1, 1)(np.where(np.isfinite(x), x, 0)))
        return whole, np.isfinite(x) & fits(ty, whole, is_signed)

    def from_integer(x: Array) -> Outcome:
        return (signed(a.ty, x).astype(np.int64) if is_signed else x.astype(np.uint64)).astype(np.longdouble), True

    sign = "si" if is_signed else "ui"
    if a.ty.fraction and ty.fraction:
        name = "extf" if ty.bits > a.ty.bits else "truncf"
        return Term(ty, f"arith.{name} {{0}} : {{t0}} to {{t}}", (a,), lambda x: (x, True))
    name, compute = (f"fpto{sign}", to_integer) if a.ty.fraction else (f"{sign}tofp", from_integer)
    return Term(ty, f"arith.{name} {{0}} : {{t0}} to {{t}}", (a,), compute)


def reinterpret(a: Term, ty: Type) -> Term:
    """A NaN's bits are not settled."""

    def compute(x: Array) -> Outcome:
        if a.ty.fraction:
            return a.ty.encode(x), ~np.isnan(x)
        floats = ty.decode(x.astype(np.uint64))
        return floats, ~np.isnan(floats)

    return Term(ty, "arith.bitcast {0} : {t0} to {t}", (a,), compute)
