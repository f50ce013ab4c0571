"""A random kernel as a tree, each node of which can both write its MLIR and compute its result.

Variables are assigned at will and turned into SSA values on the way out. So a kernel stays valid, and defined, when a
statement is dropped or an expression gives way to another of its kind; shrinking relies on that.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

import numpy as np

from conformance.numbers import I32, Array, Sizes, Type, value_type
from conformance.programs import Lanes


@dataclass(frozen=True)
class Kind:
    """A scalar, or with `length` a vector. Its values are an array with a row for each thread."""

    ty: Type
    length: int = 0

    def __str__(self) -> str:
        return value_type((self.length,) if self.length else (), self.ty)

    @property
    def columns(self) -> int:
        return max(self.length, 1)

    def of(self, ty: Type) -> Kind:
        return Kind(ty, self.length)

    def fit(self, values: Array) -> Array:
        """Rounds floats, and wraps integers."""
        if self.ty.fraction:
            return self.ty.round(values)
        return self.ty.decode(values.astype(np.uint64))

    def unsigned(self, values: Array) -> Array:
        return values.astype(np.uint64) & np.uint64((1 << self.ty.bits) - 1)


WORD = Kind(I32)


@dataclass(frozen=True)
class Variable:
    name: str
    kind: Kind


class Machine:
    """The evaluator's state. All threads run in step, and those that a branch leaves out are not active."""

    def __init__(self, threads: int, lanes: int) -> None:
        self.threads, self.lanes = threads, lanes
        self.active: Array = np.ones(threads, bool)
        self.variables: dict[Variable, Array] = {}

    def assign(self, variable: Variable, values: Array) -> None:
        self.variables[variable] = np.where(self.active[:, None], values, self.variables.get(variable, values))

    @contextmanager
    def only(self, threads: Array) -> Iterator[None]:
        outer, self.active = self.active, self.active & threads
        yield
        self.active = outer


class Writer(Lanes):
    """The MLIR so far, with the SSA value that each variable has at its end."""

    def __init__(self, block: Sizes, known_block: bool) -> None:
        super().__init__("random", block, known_block)
        self.names: dict[Variable, str] = {}

    def constant(self, kind: Kind, value: int | float) -> str:
        text = f"0x{int(kind.ty.encode([value])[0]):x}" if kind.ty.fraction else str(int(kind.ty.round([value])[0]))
        if kind.ty.bits == 1:
            text = "true" if int(value) & 1 else "false"
            return self.value(f"arith.constant dense<{text}> : {kind}" if kind.length else f"arith.constant {text}")
        return self.value(f"arith.constant {f'dense<{text}>' if kind.length else text} : {kind}")

    def index(self, word: str) -> str:
        return self.value(f"arith.index_cast {word} : i32 to index")


@dataclass(frozen=True, eq=False)
class Expression:
    """`emit` is given the writer and the operands' names, and `compute` the machine and their values.

    An operation that is not defined for all operands guards itself, so that shrinking cannot take the guard away.
    """

    kind: Kind
    emit: Callable[..., str]
    compute: Callable[..., Array]
    operands: tuple[Expression, ...] = ()

    def write(self, out: Writer) -> str:
        return self.emit(out, *(operand.write(out) for operand in self.operands))

    def evaluate(self, machine: Machine) -> Array:
        values = self.compute(machine, *(operand.evaluate(machine) for operand in self.operands))
        return np.broadcast_to(self.kind.fit(np.asarray(values)), (machine.threads, self.kind.columns))

    def parts(self) -> Iterator[Expression]:
        for operand in self.operands:
            yield operand
            yield from operand.parts()

    def simpler(self) -> Iterator[Expression]:
        if self.operands:
            yield constant(self.kind, 1)
        yield from (part for part in self.parts() if part.kind == self.kind)
        yield from (replace(self, operands=operands) for operands in each_simpler(self.operands))


def constant(kind: Kind, value: int | float) -> Expression:
    values = np.full((1, 1), kind.ty.round([value]))
    return Expression(kind, lambda out: out.constant(kind, value), lambda _: values)


def each_simpler(expressions: tuple[Expression, ...]) -> Iterator[tuple[Expression, ...]]:
    for at, expression in enumerate(expressions):
        yield from ((*expressions[:at], other, *expressions[at + 1 :]) for other in expression.simpler())


@dataclass(frozen=True, eq=False)
class Statement:
    """`emit` and `run` are given the writer or the machine, the operands' names or values, and then the bodies."""

    emit: Callable[..., None]
    run: Callable[..., None]
    operands: tuple[Expression, ...] = ()
    bodies: tuple[Body, ...] = ()
    assigns: tuple[Variable, ...] = ()


@dataclass(frozen=True, eq=False)
class Body:
    statements: tuple[Statement, ...]

    def write(self, out: Writer) -> None:
        for it in self.statements:
            it.emit(out, *(operand.write(out) for operand in it.operands), *it.bodies)

    def evaluate(self, machine: Machine) -> None:
        for it in self.statements:
            it.run(machine, *(operand.evaluate(machine) for operand in it.operands), *it.bodies)

    def assigned(self) -> list[Variable]:
        found = [variable for it in self.statements for variable in it.assigns]
        found += [variable for it in self.statements for body in it.bodies for variable in body.assigned()]
        return list(dict.fromkeys(found))

    def simpler(self) -> Iterator[Body]:
        """The boldest cuts come first."""
        for at in range(len(self.statements)):
            yield self.replacing(at)
        for at, it in enumerate(self.statements):
            for number, body in enumerate(it.bodies):
                yield self.replacing(at, *body.statements)
                for other in body.simpler():
                    yield self.replacing(at, replace(it, bodies=(*it.bodies[:number], other, *it.bodies[number + 1 :])))
        for at, it in enumerate(self.statements):
            yield from (self.replacing(at, replace(it, operands=other)) for other in each_simpler(it.operands))

    def replacing(self, at: int, *others: Statement) -> Body:
        return Body((*self.statements[:at], *others, *self.statements[at + 1 :]))


@dataclass(frozen=True, eq=False)
class Kernel:
    """One block, whose threads each store the last values of `results`."""

    block: Sizes
    known_block: bool
    first_values: dict[Variable, Array]
    body: Body
    results: tuple[Variable, ...]

    def program(self, lanes: int) -> Lanes:
        machine, out = Machine(math.prod(self.block), lanes), Writer(self.block, self.known_block)
        for variable, values in self.first_values.items():
            machine.assign(variable, values)
            out.names[variable] = out.read(variable.kind.ty, values if variable.kind.length else values[:, 0])
        with np.errstate(all="ignore"):
            self.body.evaluate(machine)
        self.body.write(out)
        for variable in self.results:
            values = machine.variables[variable] if variable.kind.length else machine.variables[variable][:, 0]
            out.write(variable.name, out.names[variable], variable.kind.ty, values)
        return out

    def simpler(self) -> Iterator[Kernel]:
        if len(self.results) > 1:
            yield from (replace(self, results=(result,)) for result in self.results)
        yield from (replace(self, body=body) for body in self.body.simpler())
