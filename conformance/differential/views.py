"""Stores through one chain of views of a thread's own array, and loads through another."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from conformance.differential.choices import Choices, Place, statement
from conformance.differential.threads import assigning
from conformance.differential.tree import WORD, Expression, Kind, Machine, Statement, Writer
from conformance.differential.vectors import below, remainder
from conformance.numbers import I1, Array, Type
from conformance.programs import PRIVATE

ROWS, COLUMNS = 4, 6


@dataclass(frozen=True)
class View:
    """`places` says which element of the array each of the view's is. `emit` makes the view of the array's name."""

    ty: Type
    places: Array
    strides: tuple[int, int]
    emit: Callable[[Writer, str], str]

    def __str__(self) -> str:
        (rows, columns), layout = self.places.shape, f"strided<{list(self.strides)}, offset: {self.places[0, 0]}>"
        return f"memref<{rows}x{columns}x{self.ty}, {layout}, {PRIVATE}>"

    def then(self, places: Array, strides: tuple[int, int], text: str) -> "View":
        """A view of this one, in whose `text` the first `{}` is this one's name and the others are both types."""
        view: View = View(
            self.ty, places, strides, lambda out, it: out.value(text.format(self.emit(out, it), self, view))
        )
        return view


def array_type(ty: Type) -> str:
    return f"memref<{ROWS}x{COLUMNS}x{ty}, {PRIVATE}>"


def random_view(c: Choices, ty: Type) -> View:
    view = first = View(
        ty,
        np.arange(ROWS * COLUMNS).reshape(ROWS, COLUMNS),
        (COLUMNS, 1),
        lambda out, array: out.value(f"memref.cast {array} : {array_type(ty)} to {first}"),
    )
    for _ in range(c.between(0, 3)):
        shape, (down, across), step = view.places.shape, view.strides, c.one_of(["part", "part", "turn", "mirror"])
        if step == "turn":
            view = view.then(view.places.T, (across, down), "memref.transpose {} (i, j) -> (j, i) : {} to {}")
        elif step == "mirror":
            layout = f"offset: [{view.places[-1, 0]}], sizes: {list(shape)}, strides: {[-down, across]}"
            view = view.then(
                view.places[::-1], (-down, across), f"memref.reinterpret_cast {{}} to {layout} : {{}} to {{}}"
            )
        else:
            starts, steps = [c.between(0, (size - 1) // 2) for size in shape], [c.one_of([1, 1, 2]) for _ in shape]
            places = view.places[starts[0] :: steps[0], starts[1] :: steps[1]]
            text = f"memref.subview {{}}{starts} {list(places.shape)} {steps} : {{}} to {{}}"
            view = view.then(places, (down * steps[0], across * steps[1]), text)
    return view


@dataclass(frozen=True)
class Access:
    """A scalar, or a transfer along a row or a column which may run past the end and may have a mask."""

    view: View
    kind: Kind
    axis: int
    is_masked: bool

    def target(self, out: Writer, array: str, position: str) -> str:
        rows, columns = self.view.places.shape
        at = f"{below(out, position, rows)}, {below(out, out.value(f'arith.shrui {position}, %i2 : i32'), columns)}"
        return f"{self.view.emit(out, array)}[{at}]"

    def ending(self, mask: str) -> str:
        return f"{', ' + mask if self.is_masked else ''} {{permutation_map = affine_map<(d0, d1) -> (d{self.axis})>}}"

    def places(self, position: Array, mask: Array) -> tuple[Array, Array]:
        """For each thread and element, its place in the array and whether it is accessed."""
        shape = self.view.places.shape
        at = [remainder(position, shape[0])[:, None], remainder(WORD.unsigned(position) >> 2, shape[1])[:, None]]
        at[self.axis] = at[self.axis] + np.arange(self.kind.columns)
        is_used = (at[self.axis] < shape[self.axis]) & ((mask != 0) | (not self.is_masked))
        return self.view.places[at[0] % shape[0], at[1] % shape[1]], is_used


@statement(2)
def through_memory(c: Choices, _: Place) -> Statement:
    variable = c.variable()
    kind, ty = variable.kind, variable.kind.ty
    store, load = (Access(random_view(c, ty), kind, c.between(0, 1), bool(kind.length) and c.chance(0.4)) for _ in "sl")
    whole = array_type(ty)

    def emit(out: Writer, filler: str, value: str, to: str, source: str, mask: str) -> str:
        array = out.value(f"memref.alloca() : {whole}")
        out.lines.append(f"linalg.fill ins({filler} : {ty}) outs({array} : {whole})")
        to, source = store.target(out, array, to), load.target(out, array, source)
        if not kind.length:
            out.lines.append(f"memref.store {value}, {to} : {store.view}")
            return out.value(f"memref.load {source} : {load.view}")
        out.lines.append(f"vector.transfer_write {value}, {to}{store.ending(mask)} : {kind}, {store.view}")
        padding = out.constant(Kind(ty), 3)
        return out.value(f"vector.transfer_read {source}, {padding}{load.ending(mask)} : {load.view}, {kind}")

    def compute(machine: Machine, filler: Array, value: Array, to: Array, source: Array, mask: Array) -> Array:
        array = np.repeat(filler, ROWS * COLUMNS, axis=1)
        threads = np.arange(machine.threads)[:, None].repeat(kind.columns, axis=1)
        places, is_used = store.places(to, mask)
        array[threads[is_used], places[is_used]] = value[is_used]
        places, is_used = load.places(source, mask)
        return np.where(is_used, array[threads, places], 3)

    operands = (c.leaf(Kind(ty)), c.value(kind), c.leaf(WORD), c.leaf(WORD), c.leaf(kind.of(I1)))
    return assigning(variable, Expression(kind, emit, compute, operands))
