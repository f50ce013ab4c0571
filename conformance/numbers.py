"""The types of numbers, with their bits and their rounding."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike, NDArray

Array = NDArray[Any]
Sizes = tuple[int, int, int]


@dataclass(frozen=True)
class Type:
    """An integer, or with `fraction` an IEEE-like float. Values are held as int64 or float64."""

    name: str
    bits: int
    fraction: int = 0
    has_extreme_floats: ClassVar[bool] = True

    def __str__(self) -> str:
        return self.name

    @property
    def storage(self) -> str:
        return f"<u{max(self.bits // 8, 1)}"

    @property
    def bias(self) -> int:
        return (1 << (self.bits - self.fraction - 2)) - 1

    def round(self, values: ArrayLike, direction: Callable[[Array], Array] = np.rint) -> Array:
        """The nearest values of this type; integers wrap."""
        if not self.fraction:
            return self.decode(self.encode(values))
        exact = np.asarray(values, np.longdouble)
        step = np.maximum(np.frexp(exact)[1] - 1, 1 - self.bias) - self.fraction
        near = np.ldexp(direction(np.ldexp(exact, -step)), step)
        overflows = np.abs(near) >= np.ldexp(np.longdouble(2), self.bias)
        return np.asarray(np.where(overflows, np.copysign(np.inf, near), near), np.float64)

    def encode(self, values: ArrayLike) -> Array:
        if not self.fraction:
            return np.asarray(np.asarray(values).astype(object) & ((1 << self.bits) - 1)).astype(np.uint64)
        host = self._host()
        return self.round(values).astype(f"f{host}").view(f"u{host}").astype(np.uint64) >> (host * 8 - self.bits)

    def decode(self, bits: Array) -> Array:
        if not self.fraction:
            return np.asarray(bits << (64 - self.bits)).view(np.int64) >> (64 - self.bits)
        host = self._host()
        return (bits << (host * 8 - self.bits)).astype(f"u{host}").view(f"f{host}").astype(np.float64)

    def _host(self) -> int:
        """The bytes of the numpy float whose leading bits are this type's."""
        return {15: 2, 127: 4, 1023: 8}[self.bias]

    def unsigned(self, values: ArrayLike) -> Array:
        return self.encode(values).astype(object)

    def random(self, rng: Generator, shape: int | tuple[int, ...], edges: float = 0.25) -> Array:
        """Ordinary values, with a share of extreme ones."""
        if self.fraction:
            tiny, huge = 2.0 ** (1 - self.bias), 1.5 * 2.0**self.bias
            special = [0.0, -0.0, 1, -1, 0.5, -0.5, 1.5, 2.5, -2.5, np.inf, -np.inf, np.nan, tiny, tiny / 4, huge]
            plain = rng.normal(size=shape) * rng.choice([0.5, 3, 20], shape)
            edges *= self.has_extreme_floats
            return self.round(np.where(rng.random(shape) < edges, rng.choice(special, shape), plain))
        top = 1 << (self.bits - 1)
        corners = rng.choice(np.array([0, 1, -1, 2, -2, 3, -7, top - 1, -top], np.int64), shape)
        wide = rng.integers(-top, top, shape) >> rng.integers(0, self.bits, shape)
        return self.round(np.where(rng.random(shape) < edges, corners, wide))


I1, I8, I16, I32, I64 = (Type(f"i{bits}", bits) for bits in (1, 8, 16, 32, 64))
F16, BF16, F32, F64 = Type("f16", 16, 10), Type("bf16", 16, 7), Type("f32", 32, 23), Type("f64", 64, 52)
F8 = Type("f8E5M2", 8, 2)
INTEGERS, FLOATS = (I8, I16, I32, I64), (F16, BF16, F32, F64)


def shaped(kind: str, shape: Sequence[int], ty: object) -> str:
    return f"{kind}<{''.join(f'{size}x' for size in shape)}{ty}>"


def value_type(shape: Sequence[int], ty: object) -> str:
    return shaped("vector", shape, ty) if shape else str(ty)
