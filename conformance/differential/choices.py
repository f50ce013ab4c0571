"""The random choices that make one kernel, with the tables of what there is to choose from."""

from __future__ import annotations

import math
import random
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from conformance.differential.tree import WORD, Body, Expression, Kernel, Kind, Statement, Variable, constant
from conformance.numbers import FLOATS, I1, I32, I64, INTEGERS, Type

ODD_INTEGERS = (I1, Type("i4", 4), Type("i7", 7), Type("i24", 24), Type("i33", 33), Type("i48", 48))
BLOCKS = [(64, 1, 1), (64, 1, 1), (128, 1, 1), (16, 4, 2), (96, 1, 1), (70, 1, 1), (5, 3, 7), (20, 1, 1)]


@dataclass(frozen=True)
class Place:
    """Where a statement stands: how much deeper it may nest, and whether all threads of the block reach it."""

    depth: int
    is_uniform: bool


# Each maker has a weight, and gives `None` where it does not apply.
ExpressionMaker = Callable[["Choices", Kind], Expression | None]
StatementMaker = Callable[["Choices", Place], Statement | None]
EXPRESSIONS: dict[ExpressionMaker, float] = {}
STATEMENTS: dict[StatementMaker, float] = {}


def expression(weight: float) -> Callable[[ExpressionMaker], None]:
    return lambda maker: EXPRESSIONS.update({maker: weight})


def statement(weight: float) -> Callable[[StatementMaker], None]:
    return lambda maker: STATEMENTS.update({maker: weight})


@dataclass
class Choices:
    seed: int
    depth: int = 0
    variables: list[Variable] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.random, self.numbers = random.Random(self.seed), np.random.default_rng(self.seed)
        self.one_of, self.between = self.random.choice, self.random.randint
        self.block = self.one_of(BLOCKS)
        self.threads = math.prod(self.block)
        # Each kernel favours a few types and operations, so that rare ones meet each other.
        self.types = [*self.random.sample([*INTEGERS, I32, I64, *FLOATS], 3), self.one_of(ODD_INTEGERS + INTEGERS)]
        self.lengths = [0, 0, self.one_of([0, 1, 2, 2, 3, 4, 4, 5, 8])]
        self.expression_weights = [weight * self.one_of([0.2, 1, 1, 5]) for weight in EXPRESSIONS.values()]
        self.statement_weights = [weight * self.one_of([0.2, 1, 1, 3]) for weight in STATEMENTS.values()]

    def chance(self, share: float) -> bool:
        return self.random.random() < share

    def kind(self) -> Kind:
        return Kind(self.one_of(self.types), self.one_of(self.lengths))

    def variable(self) -> Variable:
        return self.one_of(self.variables)

    def number(self, ty: Type) -> int | float:
        if ty.fraction or self.chance(0.4):
            number: int | float = ty.random(self.numbers, 1)[0].item()
            return number
        power = 1 << self.between(0, ty.bits - 1)
        return self.one_of([power, power - 1, -power, 0xFF, 0xFFFF, 0xFFFFFF, self.between(0, 33)])

    def leaf(self, kind: Kind) -> Expression:
        fitting = [variable for variable in self.variables if variable.kind == kind]
        if self.chance(0.2):
            return constant(kind, self.number(kind.ty))
        if fitting and self.chance(0.9):
            variable = self.one_of(fitting)
            return Expression(kind, lambda out: out.names[variable], lambda machine: machine.variables[variable])
        values = kind.ty.random(self.numbers, (self.threads, kind.columns))
        return Expression(
            kind, lambda out: out.read(kind.ty, values if kind.length else values[:, 0]), lambda _: values
        )

    def value(self, kind: Kind) -> Expression:
        if self.chance([0.05, 0.3, 0.6, 0.8, 1][self.depth]):
            return self.leaf(kind)
        self.depth += 1
        made = None
        while made is None:
            made = self.random.choices(list(EXPRESSIONS), self.expression_weights)[0](self, kind)
        self.depth -= 1
        return made

    def body(self, place: Place, least: int = 1, most: int = 3) -> Body:
        statements: list[Statement] = []
        count = self.between(least, most)
        while len(statements) < count:
            made = self.random.choices(list(STATEMENTS), self.statement_weights)[0](self, place)
            statements += [made] if made else []
        return Body(tuple(statements))

    def kernel(self) -> Kernel:
        kinds = [WORD, *(self.kind() for _ in range(5))]
        self.variables = [Variable(f"x{number}", kind) for number, kind in enumerate(kinds + kinds[:3])]
        first = {it: it.kind.ty.random(self.numbers, (self.threads, it.kind.columns)) for it in self.variables}
        body = self.body(Place(depth=2, is_uniform=True), 2, 6)
        return Kernel(self.block, self.chance(0.5), first, body, tuple(body.assigned()))
