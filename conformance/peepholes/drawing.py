"""Draws the parts of a pattern, and registers the families of patterns."""

import random
from collections.abc import Callable, Sequence
from typing import TypeVar

from conformance.numbers import I8, I16, I32, I64, Type
from conformance.peepholes.terms import Operand, Term, variable

T = TypeVar("T")


class Draw:
    def __init__(self, seed: str) -> None:
        self.random = random.Random(seed)

    def one_of(self, options: Sequence[T]) -> T:
        return self.random.choice(options)

    def operand(self, options: Sequence[Operand]) -> Operand:
        """One of some terms and numbers."""
        return self.one_of(options)

    def chance(self, share: float = 0.5) -> bool:
        return self.random.random() < share

    def mostly(self, usual: T, others: Sequence[T]) -> T:
        """What a pattern needs here, or now and then a near miss."""
        return usual if self.chance(0.8) else self.one_of(others)

    def width(self) -> Type:
        return self.one_of([I8, I16, I16, I32, I32, I32, I32, I64, I64])

    def variable(self, ty: Type, names: str = "xyz") -> Term:
        return variable(self.one_of(names), ty)

    def edge(self, ty: Type) -> int:
        """A constant at or beside a power of two."""
        power = self.one_of([0, 1, 2, 4, 7, 8, 15, 16, 23, 24, 31, 32, ty.bits - 2, ty.bits - 1]) % ty.bits
        return self.one_of([1, -1]) * (1 << power) + self.one_of([0, 0, -1, 1])

    def count(self, ty: Type) -> int:
        """A constant by which to shift."""
        return self.one_of([1, 2, 4, 7, 8, 9, 15, 16, 23, 24, 31, 32, 33, 48, ty.bits - 1, ty.bits - 1]) % ty.bits

    def flags(self) -> str:
        return self.one_of(["", "nsw", "nsw", "nuw", "nsw, nuw"])


Family = Callable[[Draw], Term]
FAMILIES: dict[str, Family] = {}


def family(function: Family) -> Family:
    """Registers a function that draws one pattern."""
    FAMILIES[function.__name__] = function
    return function
