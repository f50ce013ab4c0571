"""Expressions that build vectors and take them apart."""

import numpy as np

from conformance.differential.arithmetic import operation, with_constant
from conformance.differential.choices import Choices, expression
from conformance.differential.tree import WORD, Expression, Kind, Writer
from conformance.families.reducing import INTEGER_KINDS, fold
from conformance.numbers import INTEGERS, Array


def below(out: Writer, word: str, limit: int) -> str:
    """An index that is less than `limit`. `remainder` gives its values."""
    return out.index(with_constant(out, "remui", WORD, word, limit))


def remainder(words: Array, limit: int) -> Array:
    return WORD.unsigned(words[:, 0]).astype(np.int64) % limit


@expression(1)
def from_scalars(c: Choices, kind: Kind) -> Expression | None:
    if not kind.length:
        return None
    if kind.length > 4 or c.chance(0.5):
        return operation(kind, f"vector.broadcast {{}} : {kind.ty} to {kind}", np.asarray, c.value(Kind(kind.ty)))
    text = f"vector.from_elements {', '.join(['{}'] * kind.length)} : {kind}"
    return operation(kind, text, lambda *parts: np.hstack(parts), *(c.value(Kind(kind.ty)) for _ in range(kind.length)))


@expression(2)
def shuffle(c: Choices, kind: Kind) -> Expression | None:
    if not kind.length:
        return None
    left, right = kind, Kind(kind.ty, c.one_of([kind.length, 2, 3]))
    mask = [c.between(0, left.length + right.length - 1) for _ in range(kind.length)]
    text = f"vector.shuffle {{}}, {{}} {mask} : {left}, {right}"
    return operation(kind, text, lambda *parts: np.hstack(parts)[:, mask], c.value(left), c.value(right))


@expression(1.5)
def extract_or_insert(c: Choices, kind: Kind) -> Expression | None:
    whole = Kind(kind.ty, kind.length or max(c.lengths))
    if not whole.length:
        return None
    rows = np.arange(c.threads)
    if not kind.length:
        return Expression(
            kind,
            lambda out, a, at: out.value(f"vector.extract {a}[{below(out, at, whole.length)}] : {kind} from {whole}"),
            lambda _, a, at: a[rows, remainder(at, whole.length), None],
            (c.value(whole), c.value(WORD)),
        )

    def emit(out: Writer, part: str, a: str, at: str) -> str:
        return out.value(f"vector.insert {part}, {a}[{below(out, at, kind.length)}] : {kind.ty} into {kind}")

    def compute(_: object, part: Array, a: Array, at: Array) -> Array:
        return np.where(np.arange(kind.length) == remainder(at, kind.length)[:, None], part, a)

    return Expression(kind, emit, compute, (c.value(Kind(kind.ty)), c.value(kind), c.value(WORD)))


def exact_reductions(kind: Kind) -> tuple[str, ...]:
    """Those whose order does not matter."""
    return ("minimumf", "maximumf") if kind.ty.fraction else INTEGER_KINDS


@expression(1)
def reduction(c: Choices, kind: Kind) -> Expression | None:
    if kind.length or not max(c.lengths):
        return None
    whole, how = Kind(kind.ty, max(c.lengths)), c.one_of(exact_reductions(kind))
    text = f"vector.reduction <{how}>, {{}} : {whole} into {kind}"
    return operation(kind, text, lambda a: fold(how, kind.ty, a.T)[:, None], c.value(whole))


@expression(1)
def regroup(c: Choices, kind: Kind) -> Expression | None:
    """The same bytes as elements of another size."""
    bits, other = kind.length * kind.ty.bits, c.one_of(INTEGERS)
    if kind.ty not in INTEGERS or not 0 < bits <= 16 * other.bits or bits % other.bits:
        return None
    source = Kind(other, bits // other.bits)

    def compute(a: Array) -> Array:
        return np.ascontiguousarray(a.astype(other.storage)).view(kind.ty.storage)

    return operation(kind, f"vector.bitcast {{}} : {source} to {kind}", compute, c.value(source))
