"""The steps that combine many elements."""

import math
from typing import Any

import numpy as np

from conformance.tensors.moves import padded
from conformance.tensors.program import LIMITS, Program, Tensor, arith, compare, dimensions, is_float, step

COMBINERS: dict[str, Any] = {"add": np.add, "max": np.maximum, "min": np.minimum}


def summable(program: Program, x: Tensor, count: int) -> Tensor:
    """`x` in a type and a range in which `count` of its numbers add up exactly."""
    if (x.largest + 1) * count > LIMITS[x.element]:
        x = program.cast(x, "f32" if is_float(x.element) else "i32")
    return program.within(x, LIMITS[x.element] // max(1, count) - 1)


def reduced(program: Program, x: Tensor, axes: list[int], name: str) -> Tensor:
    if name == "add":
        x = summable(program, x, math.prod(x.shape[axis] for axis in axes))
    first = program.draw.choice([0, 0, 1])
    kept = [axis for axis in range(x.rank) if axis not in axes]
    data = COMBINERS[name].reduce(x.data, tuple(axes), initial=first)

    def body(new: str, old: str) -> str:
        return program.let(f"{arith(name, x.element)} {old}, {new} : {x.element}")

    output = (program.like(x, kept, x.element, first), dimensions(kept))
    return program.generic(x.rank, [(x, dimensions(range(x.rank)))], [output], body, [data])[0]


def draw_axes(program: Program, x: Tensor) -> list[int]:
    return sorted(program.draw.sample(range(x.rank), program.draw.choice([1, 1, program.draw.randint(1, x.rank)])))


@step
def reduce(program: Program, x: Tensor, _: list[Tensor]) -> Tensor | None:
    return reduced(program, x, draw_axes(program, x), program.draw.choice(list(COMBINERS))) if x.rank else None


@step
def center(program: Program, x: Tensor, _: list[Tensor]) -> Tensor | None:
    """Takes each row's total from its elements, once or twice, as a normalization does."""
    if not x.rank:
        return None
    axes = draw_axes(program, x)
    for _round in range(program.draw.randint(1, 2)):
        total = reduced(program, x, axes, program.draw.choice(list(COMBINERS)))
        x = difference(program, x, total, axes)
    return x


def difference(program: Program, x: Tensor, total: Tensor, axes: list[int]) -> Tensor:
    limit = LIMITS[total.element] // 2
    x = program.within(program.cast(x, total.element), limit)
    total = program.within(total, limit)
    every = dimensions(range(x.rank))
    inputs = [(x, every), (total, dimensions([axis for axis in range(x.rank) if axis not in axes]))]

    def body(own: str, whole: str, _: str) -> str:
        return program.let(f"{arith('sub', x.element)} {own}, {whole} : {x.element}")

    data = x.data - np.expand_dims(total.data, tuple(axes))
    return program.generic(x.rank, inputs, [(program.like(x, range(x.rank), x.element), every)], body, [data])[0]


@step
def best_position(program: Program, x: Tensor, _: list[Tensor]) -> Tensor | None:
    """The first or the last position of the greatest or the least element."""
    if not x.rank or not x.data.size:
        return None
    axis, test = program.draw.randrange(x.rank), program.draw.choice(["gt", "ge", "lt", "le"])
    x = program.within(x, LIMITS[x.element] - 1)
    signed = x.data if test[0] == "g" else -x.data
    positions = signed.argmax(axis) if test[1] == "t" else x.shape[axis] - 1 - np.flip(signed, axis).argmax(axis)
    kept = [other for other in range(x.rank) if other != axis]
    worst = -LIMITS[x.element] if test[0] == "g" else LIMITS[x.element]

    def body(new: str, best: str, position: str) -> str:
        own = program.let(f"arith.index_cast {program.let(f'linalg.index {axis} : index')} : index to i32")
        wins = program.let(f"{compare(test, x.element)} {new}, {best} : {x.element}")
        value = program.let(f"arith.select {wins}, {new}, {best} : {x.element}")
        return f"{value}, {program.let(f'arith.select {wins}, {own}, {position} : i32')}"

    outputs = [
        (program.like(x, kept, element, first), dimensions(kept)) for element, first in [(x.element, worst), ("i32", 0)]
    ]
    results = [x.data.max(axis) if test[0] == "g" else x.data.min(axis), positions]
    return program.draw.choice(program.generic(x.rank, [(x, dimensions(range(x.rank)))], outputs, body, results))


@step
def in_order(program: Program, x: Tensor, _: list[Tensor]) -> Tensor | None:
    """A combiner that is not associative."""
    if not x.rank:
        return None
    axis = program.draw.randrange(x.rank)
    x = summable(program, x, x.shape[axis])
    kept = [other for other in range(x.rank) if other != axis]
    signs = (-1) ** np.arange(x.shape[axis])[::-1]

    def body(new: str, old: str) -> str:
        return program.let(f"{arith('sub', x.element)} {new}, {old} : {x.element}")

    output = (program.like(x, kept, x.element, 0), dimensions(kept))
    data = (np.moveaxis(x.data, axis, -1) * signs).sum(-1)
    return program.generic(x.rank, [(x, dimensions(range(x.rank)))], [output], body, [data])[0]


@step
def window(program: Program, x: Tensor, _: list[Tensor]) -> Tensor | None:
    """Sums over a sliding window. One as long as its axis makes prefix sums, as JAX writes them."""
    axes = [axis for axis in range(x.rank) if not x.dynamic[axis] and x.shape[axis]]
    if not axes or x.data.size * max(x.shape) > 10**8:
        return None
    axis = program.draw.choice(axes)
    length = program.draw.choice([x.shape[axis], x.shape[axis], 3])
    before = program.draw.choice([0, length - 1]) if length != 3 else 1
    x = summable(program, x, length)
    lows, highs = (
        [count if other == axis else 0 for other in range(x.rank)] for count in (before, length - 1 - before)
    )
    wide = padded(program, x, lows, highs, 0)
    every = dimensions(range(x.rank))
    sliding = [f"{name} + d{x.rank}" if other == axis else name for other, name in enumerate(every)]
    inputs = [(wide, sliding), (program.filled([length], [length], x.element, None), [f"d{x.rank}"])]

    def body(new: str, _: str, old: str) -> str:
        return program.let(f"{arith('add', x.element)} {old}, {new} : {x.element}")

    data = np.lib.stride_tricks.sliding_window_view(wide.data, length, axis).sum(-1)
    return program.generic(x.rank + 1, inputs, [(program.like(x, range(x.rank), x.element, 0), every)], body, [data])[0]


@step
def softmax(program: Program, x: Tensor, _: list[Tensor]) -> Tensor | None:
    """Its numbers are not whole, so it is a result, and nothing more is made of it."""
    if not x.rank or not x.data.size:
        return None
    x = program.within(program.cast(x, program.draw.choice(["f32", "f32", "f64"])), 20)
    axis = program.draw.randrange(x.rank)
    powers = np.exp(x.data - x.data.max(axis, keepdims=True))
    output = program.like(x, range(x.rank), x.element)
    operation = f"linalg.softmax dimension({axis}) ins({x.name} : {x.ty}) outs({output.name} : {x.ty})"
    program.give(
        program.tensor(
            lambda ty: f"{operation} -> {ty}", powers / powers.sum(axis, keepdims=True), x.element, x.dynamic
        ),
        1e-4,
    )
    return x
