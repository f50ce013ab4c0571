"""The steps that move elements, or work on each by itself."""

import math
from typing import Any

import numpy as np

from conformance.tensors.program import (
    LIMITS,
    MOST_ELEMENTS,
    NUMPY_TYPES,
    Program,
    Tensor,
    arith,
    compare,
    dimensions,
    is_float,
    listed,
    step,
)

BINARY: dict[str, Any] = {"add": np.add, "sub": np.subtract, "mul": np.multiply, "max": np.maximum, "min": np.minimum}


def partner(program: Program, x: Tensor, others: list[Tensor], shape: tuple[int, ...]) -> Tensor:
    """A tensor of `shape` with the elements' type of `x`: an earlier one if any fits, or now and then a constant."""
    fitting = [other for other in others if other.shape == shape]
    if fitting and program.draw.random() < 0.8:
        return program.cast(program.draw.choice(fitting), x.element)
    if 0 < math.prod(shape) < 200 and program.draw.random() < 0.4:
        data = np.asarray(program.numbers.integers(-3, 4, shape))
        literal = (data * 1.0 if is_float(x.element) else data).tolist()
        return program.tensor(
            lambda ty: f"arith.constant dense<{literal}> : {ty}", data, x.element, [False] * len(shape)
        )
    return program.argument(shape, x.element)


@step
@step
@step
def combine(program: Program, x: Tensor, others: list[Tensor]) -> Tensor | None:
    """With a tensor that has some of the same axes, in any order."""
    axes = [axis for axis in range(x.rank) if program.draw.random() < 0.8]
    if program.draw.random() < 0.3:
        program.draw.shuffle(axes)
    limit = math.isqrt(LIMITS[x.element])
    y = program.within(partner(program, x, others, tuple(x.shape[axis] for axis in axes)), limit)
    x = program.within(x, limit)
    spread = np.transpose(y.data, np.argsort(axes)).reshape(
        [size if axis in axes else 1 for axis, size in enumerate(x.shape)]
    )
    name = program.draw.choice(list(BINARY))
    data = BINARY[name](x.data, spread)
    if y.ty == x.ty and axes == list(range(x.rank)):
        return program.tensor(
            lambda ty: f"{arith(name, x.element)} {x.name}, {y.name} : {ty}", data, x.element, x.dynamic
        )
    every = dimensions(range(x.rank))

    def body(a: str, b: str, _: str) -> str:
        return program.let(f"{arith(name, x.element)} {a}, {b} : {x.element}")

    output = program.like(x, range(x.rank), x.element)
    return program.generic(x.rank, [(x, every), (y, dimensions(axes))], [(output, every)], body, [data])[0]


@step
def cast(program: Program, x: Tensor, _: list[Tensor]) -> Tensor | None:
    return program.cast(x, program.draw.choice([*NUMPY_TYPES, "bf16", "f32"]))


@step
def mask(program: Program, x: Tensor, _: list[Tensor]) -> Tensor | None:
    """Through a tensor of `i1`."""
    zeros = program.like(x, range(x.rank), x.element, 0)
    flags = Tensor(program.let(f"{compare('gt', x.element)} {x.name}, {zeros.name} : {x.ty}"), x.data, "i1", x.dynamic)
    select = f"arith.select {flags.name}, {x.name}, {zeros.name} : {flags.ty}"
    return program.tensor(lambda ty: f"{select}, {ty}", np.maximum(x.data, 0), x.element, x.dynamic)


@step
def transpose(program: Program, x: Tensor, _: list[Tensor]) -> Tensor | None:
    if x.rank < 2:
        return None
    order = program.draw.sample(range(x.rank), x.rank)
    output = program.like(x, order, x.element)
    operation = f"linalg.transpose ins({x.name} : {x.ty}) outs({output.name} : {output.ty}) permutation = {order}"
    return Tensor(program.let(operation), np.transpose(x.data, order), x.element, output.dynamic)


@step
def broadcast(program: Program, x: Tensor, _: list[Tensor]) -> Tensor | None:
    if x.rank > 3:
        return None
    axis = program.draw.randint(0, x.rank)
    [size] = program.shape(1, max(1, MOST_ELEMENTS // max(1, x.data.size)))
    shape, sizes = list(x.shape), program.sizes_of(x)
    shape.insert(axis, size)
    sizes.insert(axis, program.index(size, True) if program.is_dynamic() else size)
    output = program.filled(shape, sizes, x.element, None)
    operation = f"linalg.broadcast ins({x.name} : {x.ty}) outs({output.name} : {output.ty}) dimensions = [{axis}]"
    return Tensor(
        program.let(operation), np.broadcast_to(np.expand_dims(x.data, axis), shape), x.element, output.dynamic
    )


def joining(rank: int, axis: int) -> list[list[int]]:
    """The groups of the axes of a tensor of `rank`, where `axis` and the next are one."""
    return [[other] if other != axis else [axis, axis + 1] for other in range(rank) if other != axis + 1]


@step
def collapse(program: Program, x: Tensor, _: list[Tensor]) -> Tensor | None:
    if x.rank < 2:
        return None
    groups = joining(x.rank, program.draw.randrange(x.rank - 1))
    data = x.data.reshape([math.prod(x.shape[axis] for axis in group) for group in groups])
    dynamic = [any(x.dynamic[axis] for axis in group) for group in groups]
    return program.tensor(
        lambda ty: f"tensor.collapse_shape {x.name} {groups} : {x.ty} into {ty}", data, x.element, dynamic
    )


@step
def expand(program: Program, x: Tensor, _: list[Tensor]) -> Tensor | None:
    if not 0 < x.rank < 5 or not x.data.size:
        return None
    axis = program.draw.randrange(x.rank)
    inner = program.draw.choice([size for size in range(1, 300) if x.shape[axis] % size == 0])
    shape, sizes = list(x.shape), program.sizes_of(x)
    outer = (
        program.let(f"arith.divui {sizes[axis]}, {program.index(inner)} : index")
        if x.dynamic[axis]
        else shape[axis] // inner
    )
    shape[axis : axis + 1] = [shape[axis] // inner, inner]
    sizes[axis : axis + 1] = [outer, inner]
    operation = f"tensor.expand_shape {x.name} {joining(x.rank + 1, axis)} output_shape [{listed(sizes)}] : {x.ty} into"
    return program.tensor(
        lambda ty: f"{operation} {ty}", x.data.reshape(shape), x.element, [isinstance(size, str) for size in sizes]
    )


def maybe_hidden(program: Program, numbers: list[int]) -> list[int | str]:
    return [program.index(number, True) if program.is_dynamic() else number for number in numbers]


def draw_slices(program: Program, x: Tensor) -> tuple[tuple[slice, ...], list[int], str, str]:
    """Slices of `x` for numpy, their sizes, and their offsets and strides as MLIR writes them."""
    slices, sizes = [], []
    for size in x.shape:
        stride = program.draw.choice([1, 1, 1, 2, 3])
        start = program.draw.choice([0, program.draw.randrange(size)])
        most = (size - start + stride - 1) // stride
        sizes.append(program.draw.choice([most, most, program.draw.randint(1, most)]))
        slices.append(slice(start, start + (sizes[-1] - 1) * stride + 1, stride))
    offsets = maybe_hidden(program, [it.start for it in slices])
    return tuple(slices), sizes, f"[{listed(offsets)}]", f"[{listed([it.step for it in slices])}]"


@step
def extract_slice(program: Program, x: Tensor, _: list[Tensor]) -> Tensor | None:
    if not x.rank or not x.data.size:
        return None
    slices, shape, offsets, strides = draw_slices(program, x)
    sizes = maybe_hidden(program, shape)
    kept = [axis for axis, size in enumerate(sizes) if size != 1 or program.draw.random() < 0.5]
    data = x.data[slices].reshape([shape[axis] for axis in kept])
    operation = f"tensor.extract_slice {x.name}{offsets} [{listed(sizes)}] {strides} : {x.ty} to"
    return program.tensor(
        lambda ty: f"{operation} {ty}", data, x.element, [isinstance(sizes[axis], str) for axis in kept]
    )


@step
def insert_slice(program: Program, x: Tensor, others: list[Tensor]) -> Tensor | None:
    if not x.rank or not x.data.size:
        return None
    slices, shape, offsets, strides = draw_slices(program, x)
    part = partner(program, x, others, tuple(shape))
    data = x.data.copy()
    data[slices] = part.data
    operation = f"tensor.insert_slice {part.name} into {x.name}{offsets} [{listed(program.sizes_of(part))}] {strides}"
    return program.tensor(lambda ty: f"{operation} : {part.ty} into {ty}", data, x.element, x.dynamic)


def padded(program: Program, x: Tensor, lows: list[int], highs: list[int], value: int) -> Tensor:
    constant = program.constant(value, x.element)
    body = f"^body({listed([f'{program.name()}: index' for _ in lows])}):\ntensor.yield {constant} : {x.element}"
    data = np.pad(x.data, list(zip(lows, highs, strict=True)), constant_values=value)
    return program.tensor(
        lambda ty: f"tensor.pad {x.name} low{lows} high{highs} {{\n{body}\n}} : {x.ty} to {ty}",
        data,
        x.element,
        x.dynamic,
    )


@step
def pad(program: Program, x: Tensor, _: list[Tensor]) -> Tensor | None:
    lows, highs = ([program.draw.choice([0, 0, 1, 3, 4]) for _ in x.shape] for _ in range(2))
    count = math.prod(map(sum, zip(lows, x.shape, highs, strict=True)))
    return (
        padded(program, x, lows, highs, program.draw.randint(-2, 2)) if x.rank and count < 2 * MOST_ELEMENTS else None
    )


@step
def concatenate(program: Program, x: Tensor, others: list[Tensor]) -> Tensor | None:
    count = program.draw.choice([1, 1, 2, 10])
    if not x.rank or x.data.size * count > MOST_ELEMENTS:
        return None
    axis = program.draw.randrange(x.rank)
    parts = [x]
    for _ in range(count):
        length = program.draw.choice([x.shape[axis], min(3, x.shape[axis])])
        parts.append(partner(program, x, others, (*x.shape[:axis], length, *x.shape[axis + 1 :])))
    dynamic = [(any if other == axis else all)(part.dynamic[other] for part in parts) for other in range(x.rank)]
    operation = f"tensor.concat dim({axis}) {listed([it.name for it in parts])} : ({listed([it.ty for it in parts])})"
    return program.tensor(
        lambda ty: f"{operation} -> {ty}", np.concatenate([it.data for it in parts], axis), x.element, dynamic
    )


@step
def gather(program: Program, x: Tensor, _: list[Tensor]) -> Tensor | None:
    """Along one axis, by a tensor of indices or backward."""
    if not x.rank or not x.data.size:
        return None
    axis = program.draw.randrange(x.rank)
    length = x.shape[axis]
    picks = program.argument([length], "i32", 0, length - 1) if program.draw.random() < 0.6 else None
    last = program.let(f"arith.subi {program.size_of(x, axis)}, {program.index(1)} : index")

    def body(pick: str, *_: str) -> str:
        indices = [program.let(f"linalg.index {other} : index") for other in range(x.rank)]
        indices[axis] = program.let(
            f"arith.index_cast {pick} : i32 to index" if picks else f"arith.subi {last}, {indices[axis]} : index"
        )
        return program.let(f"tensor.extract {x.name}[{listed(indices)}] : {x.ty}")

    data = np.take(x.data, picks.data, axis) if picks else np.flip(x.data, axis)
    output = (program.like(x, range(x.rank), x.element), dimensions(range(x.rank)))
    return program.generic(x.rank, [(picks, [f"d{axis}"])] if picks else [], [output], body, [data])[0]


@step
def pack(program: Program, x: Tensor, _: list[Tensor]) -> Tensor | None:
    """And now and then back again."""
    if not 0 < x.rank < 4 or any(x.dynamic) or not 0 < x.data.size < MOST_ELEMENTS // 8:
        return None
    axis, tile = program.draw.randrange(x.rank), program.draw.choice([2, 3, 8])
    whole = np.pad(
        x.data, [(0, -size % tile if other == axis else 0) for other, size in enumerate(x.shape)], constant_values=1
    )
    data = np.moveaxis(whole.reshape([*x.shape[:axis], -1, tile, *x.shape[axis + 1 :]]), axis + 1, -1)
    output = program.filled(data.shape, data.shape, x.element, None)
    tiles = f"inner_dims_pos = [{axis}] inner_tiles = [{tile}]"
    padding = f"padding_value({program.constant(1, x.element)} : {x.element})"
    name = program.let(f"linalg.pack {x.name} {padding} {tiles} into {output.name} : {x.ty} -> {output.ty}")
    if program.draw.random() < 0.5:
        return Tensor(name, data, x.element, output.dynamic)
    plain = program.like(x, range(x.rank), x.element)
    return program.tensor(
        lambda ty: f"linalg.unpack {name} {tiles} into {plain.name} : {output.ty} -> {ty}", x.data, x.element, x.dynamic
    )
