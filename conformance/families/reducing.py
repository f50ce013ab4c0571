"""What the reductions of every family must give."""

from functools import reduce
from typing import Any

import numpy as np
from numpy.random import Generator

from conformance.numbers import Array, Type

INTEGER_KINDS = ("add", "mul", "minui", "minsi", "maxui", "maxsi", "and", "or", "xor")
FLOAT_KINDS = ("add", "mul", "minnumf", "maxnumf", "minimumf", "maximumf")


def combine(kind: str, ty: Type, a: Array, b: Array) -> Array:
    if kind in ("minui", "maxui"):
        return np.where((ty.encode(a) < ty.encode(b)) == (kind == "minui"), a, b)
    if kind in ("minimumf", "maximumf"):
        is_less = (a < b) | ((a == b) & np.signbit(a))
        return np.where(np.isnan(a) | np.isnan(b), np.nan, np.where(is_less == (kind == "minimumf"), a, b))
    plain: dict[str, Any] = {"add": np.add, "mul": np.multiply, "minsi": np.minimum, "maxsi": np.maximum}
    plain |= {"and": np.bitwise_and, "or": np.bitwise_or, "xor": np.bitwise_xor, "minnumf": np.fmin, "maxnumf": np.fmax}
    return np.asarray(plain[kind](a, b))


def fold(kind: str, ty: Type, values: Array) -> Array:
    return reduce(lambda a, b: combine(kind, ty, a, b), values)


def reducible(rng: Generator, kind: str, ty: Type, shape: tuple[int, ...]) -> Array:
    """Values whose reduction is exact in any order, and does not saturate."""
    rare = rng.random(shape) < 4 / shape[0]
    if not ty.fraction:
        values = ty.random(rng, shape, edges=2 / shape[0])
        bit = 1 << rng.integers(0, min(ty.bits, 63), shape)
        return ty.round({"mul": values | 1, "and": ~(bit * rare), "or": bit * rare}.get(kind, values))
    if kind == "add":
        is_used = rng.random(shape) < 64 / shape[0]
        return rng.choice([-0.0, 1, -1, 2, -2, 3], shape) * is_used if rng.random() < 0.9 else np.full(shape, -0.0)
    if kind == "mul":
        return np.asarray(rng.choice([1.0, -1.0], shape) * np.where(rare, rng.choice([2, 0.5], shape), 1))
    special = rng.choice([0.0, -0.0] if rng.random() < 0.5 else [np.nan, np.nan, 1.0], shape)
    return special if rng.random() < 0.3 else ty.random(rng, shape, edges=0.1)
