"""The steps that are matrix products: contractions, convolutions and attention, of odd shapes and in every layout."""

import math
from collections.abc import Sequence
from typing import TypeVar

import numpy as np

from conformance.tensors.moves import padded, transpose
from conformance.tensors.program import LIMITS, Array, Program, Tensor, arith, dimensions, step

# The type of the factors, and that of their sum.
TYPES = [
    *[("f16", "f32"), ("f32", "f32")] * 3,
    *[("i8", "i32"), ("bf16", "f32")] * 2,
    *[("f64", "f64"), ("f8E4M3FN", "f32"), ("f8E5M2", "f32"), ("f16", "f16"), ("i32", "i32"), ("i8", "i64")],
]
LINES = [1, 2, 3, 8, 16, 17, 24, 32, 33, 48, 64, 64, 65, 100, 128, 136, 200]
DEPTHS = [1, 7, 8, 16, 24, 31, 32, 40, 64, 64, 65, 96, 128, 200, 264, 1030, 2048]
TILES = [(16, 64), (32, 32), (64, 16), (64, 128), (128, 64), (128, 128), (128, 256), (256, 64), (64, 256)]
MOST_TERMS = 3_000_000

T = TypeVar("T")
Operand = tuple[Tensor, Sequence[str]]


def widened(program: Program, name: str, source: str, target: str, is_unsigned: bool) -> str:
    if is_unsigned:
        return program.let(f"arith.extui {name} : {source} to {target}")
    return program.convert(name, source, target)


def multiplied(
    program: Program,
    loops: int,
    factors: list[Operand],
    output: Operand,
    data: Array,
    unsigned: Sequence[bool] = (False, False),
) -> Tensor:
    """The sums of the products of `factors`, which are `data`, added to `output`."""
    total = output[0].element

    def body(left: str, right: str, old: str) -> str:
        wide = [
            widened(program, name, factor.element, total, flag)
            for name, (factor, _), flag in zip((left, right), factors, unsigned, strict=True)
        ]
        term = program.let(f"{arith('mul', total)} {wide[0]}, {wide[1]} : {total}")
        return program.let(f"{arith('add', total)} {old}, {term} : {total}")

    return program.generic(loops, factors, [output], body, [output[0].data + data])[0]


def result_like(
    program: Program, operands: list[Operand], axes: Sequence[str], shape: Sequence[int], element: str, first: int = 0
) -> Operand:
    """A tensor of `first` with `axes`, whose sizes are dynamic where one of `operands` has them so."""
    sizes: list[int | str] = list(shape)
    for tensor, own in operands:
        for axis, name in enumerate(own):
            if name in axes and tensor.dynamic[axis]:
                sizes[axes.index(name)] = program.size_of(tensor, axis)
    return program.filled(shape, sizes, element, first), axes


def letters(axes: Sequence[str]) -> str:
    return "".join(chr(ord("a") + int(name[1:])) for name in axes)


@step
def contraction(program: Program, x: Tensor, _: list[Tensor]) -> Tensor | None:
    """Any batches, rows, columns and sums, in any order in each operand. Its left factor may be `x`."""
    draw = program.draw
    element, total = draw.choice(TYPES)
    takes_x = x.rank >= 2 and draw.random() < 0.4
    if takes_x:
        sizes = list(x.shape)
        roles = [draw.choice("bmmk") for _ in sizes]
        roles[draw.randrange(x.rank)] = "k"
    else:
        roles = ["b"] * draw.choice([0, 0, 1]) + ["m"] * draw.choice([1, 1, 1, 2]) + ["k"] * draw.choice([1, 1, 1, 2])
        sizes = [
            draw.randint(2, 3)
            if role == "b" or role in roles[n + 1 :]
            else draw.choice(LINES if role == "m" else DEPTHS)
            for n, role in enumerate(roles)
        ]
    left_axes = dimensions(range(len(roles)))
    roles.append("n")
    sizes.append(draw.choice(LINES))
    depth = math.prod(size for size, role in zip(sizes, roles, strict=True) if role == "k")
    if math.prod(sizes) > MOST_TERMS or 9 * depth + 1 > LIMITS[total]:
        return None

    def axes_without(role: str, is_shuffled: bool) -> list[str]:
        axes = [f"d{number}" for number, own in enumerate(roles) if own != role]
        return draw.sample(axes, len(axes)) if is_shuffled else axes

    def shape_of(axes: Sequence[str]) -> list[int]:
        return [sizes[int(name[1:])] for name in axes]

    if not takes_x:
        left_axes = axes_without("n", draw.random() < 0.4)
        x = program.argument(shape_of(left_axes), draw.choice([element, element, element, "f32"]))
    right_axes = axes_without("m", draw.random() < 0.5)
    # The right factor may be the same along a dimension that the left one has.
    if draw.random() < 0.15:
        right_axes.remove(draw.choice([name for name in right_axes if name in left_axes]))
    factors = [
        (program.cast(program.within(x, 3), element), left_axes),
        (program.argument(shape_of(right_axes), element), right_axes),
    ]
    unsigned = [element == "i8" and depth < 10_000 and draw.random() < 0.3 for _ in factors]
    numbers = [tensor.data % 256 if flag else tensor.data for (tensor, _), flag in zip(factors, unsigned, strict=True)]
    axes = axes_without("k", draw.random() < 0.2)
    data = np.einsum(f"{letters(left_axes)},{letters(right_axes)}->{letters(axes)}", *numbers)
    output = result_like(program, list(factors), axes, shape_of(axes), total, draw.choice([0, 0, 1]))
    # Small problems would never get large tiles by themselves. Sums of 8 bytes have no room for the largest.
    if draw.random() < 0.3 and not total.endswith("64"):
        program.attribute = "gpu_opt.tile = array<i64: {}, {}>".format(*draw.choice(TILES))
    return multiplied(program, len(roles), list(factors), output, data, unsigned)


@step
def convolution(program: Program, _x: Tensor, _: list[Tensor]) -> Tensor | None:
    """In two dimensions, with its channels first or last. Groups of one channel make it depthwise."""
    draw = program.draw
    element, total = draw.choice([types for types in TYPES if types[1] != "f16"])
    batch = draw.randint(1, 2)
    groups = draw.choice([1, 1, 1, 2, 8])
    channels = draw.choice([1, 3, 8, 16, 20, 32] if groups < 8 else [1, 4])
    filters = draw.choice([1, 8, 16, 20, 64, 72] if groups < 8 else [1, 4])
    window, strides, dilations = (
        [draw.choice(choices) for _ in range(2)] for choices in ([1, 2, 3, 3], [1, 1, 2], [1, 1, 2])
    )
    margins = [draw.choice([0, 1]) for _ in range(2)]
    sides = [draw.choice([5, 7, 8, 12, 16]) for _ in range(2)]
    # The loops are the batch, the group, the filter, two sides of the result, the channel, and two sides of the window.
    places = [f"d{3 + n} * {strides[n]} + d{6 + n} * {dilations[n]}" for n in range(2)]
    order, filter_order = draw.choice(
        [([0, 1, 2, 3, 4], [0, 1, 2, 3, 4]), ([0, 3, 4, 1, 2], [3, 4, 0, 2, 1]), ([0, 3, 4, 1, 2], [0, 1, 3, 4, 2])]
    )

    def arranged(items: Sequence[T], positions: Sequence[int] = order) -> list[T]:
        return [items[position] for position in positions]

    image = program.argument(arranged([batch, groups, channels, *sides]), element)
    if any(margins):
        image = padded(program, image, arranged([0, 0, 0, *margins]), arranged([0, 0, 0, *margins]), 0)
    weights = program.argument(arranged([groups, filters, channels, *window], filter_order), element)
    spans = [(size - 1) * dilation + 1 for size, dilation in zip(window, dilations, strict=True)]
    windows = np.lib.stride_tricks.sliding_window_view(image.data.transpose(np.argsort(order)), spans, (3, 4))
    windows = windows[..., :: strides[0], :: strides[1], :: dilations[0], :: dilations[1]]
    data = np.einsum("ngcyxij,gfcij->ngfyx", windows, weights.data.transpose(np.argsort(filter_order))).transpose(order)

    factors: list[Operand] = [
        (image, arranged(["d0", "d1", "d5", *places])),
        (weights, arranged(["d1", "d2", "d5", "d6", "d7"], filter_order)),
    ]
    output = result_like(program, factors, arranged(dimensions(range(5))), data.shape, total)
    return multiplied(program, 8, factors, output, data)


def masked(program: Program, dots: Tensor, scale: float, kind: str) -> Tensor:
    """Scales `dots`, and masks them. With the kind `late`, the first queries have no key at all."""
    element = dots.element
    queries, keys = np.ogrid[: dots.shape[1], : dots.shape[2]]
    lag = {"causal": 0, "late": 3}.get(kind)
    bias = program.argument(dots.shape[1:], element)

    def body(dot: str, added: str, _: str) -> str:
        score = program.let(f"arith.mulf {dot}, {program.constant(scale, element)} : {element}")
        if kind == "bias":
            return program.let(f"arith.addf {score}, {added} : {element}")
        if lag is None:
            return score
        key = program.let(f"arith.addi {program.let('linalg.index 2 : index')}, {program.index(lag)} : index")
        is_seen = program.let(f"arith.cmpi sle, {key}, {program.let('linalg.index 1 : index')} : index")
        least = program.let(f"arith.constant {'0xFF800000' if element == 'f32' else '0xFFF0000000000000'} : {element}")
        return program.let(f"arith.select {is_seen}, {score}, {least} : {element}")

    data = dots.data * scale + (bias.data if kind == "bias" else 0)
    data = data if lag is None else np.where(keys + lag <= queries, data, -np.inf)
    every = dimensions(range(3))
    return program.generic(
        3, [(dots, every), (bias, every[1:])], [(program.like(dots, range(3), element), every)], body, [data]
    )[0]


@step
def attention(program: Program, x: Tensor, _: list[Tensor]) -> Tensor | None:
    """Its numbers are not whole, so it is a result, and nothing more is made of it."""
    draw = program.draw
    element, tolerance = draw.choice(
        [("f16", 2e-3), ("f16", 2e-3), ("bf16", 2e-2), ("f32", 1e-5), ("f32", 1e-5), ("f64", 1e-12)]
    )
    total = "f64" if element == "f64" else "f32"
    heads = draw.randint(1, 3)
    queries, keys = (draw.choice([1, 8, 16, 31, 64, 65, 100, 130]) for _ in range(2))
    features, columns = (draw.choice([5, 8, 16, 32, 40, 64, 64, 80, 128, 256]) for _ in range(2))
    if heads * queries * keys * (features + columns) > MOST_TERMS:
        return None

    def operand(axes: list[str], sizes: dict[str, int], fixed: str) -> Operand:
        """Heads of a dynamic size would never be fused."""
        axes = draw.sample(axes, len(axes)) if draw.random() < 0.3 else axes
        return program.argument([sizes[name] for name in axes], element, fixed=[axes.index(fixed)]), axes

    def product(factors: list[Operand], order: str = "abc") -> Tensor:
        data = np.einsum(
            f"{letters(factors[0][1])},{letters(factors[1][1])}->{order}", factors[0][0].data, factors[1][0].data
        )
        axes = dimensions(["abc".index(letter) for letter in order])
        return multiplied(program, 4, factors, result_like(program, factors, axes, data.shape, total), data)

    sizes = {"d0": heads, "d1": queries, "d2": keys, "d3": features}
    dots = product([operand(["d0", "d1", "d3"], sizes, "d3"), operand(["d0", "d2", "d3"], sizes, "d3")])
    scores = masked(program, dots, 1 / 16, draw.choice(["none", "causal", "causal", "late", "bias"]))
    with np.errstate(invalid="ignore"):
        powers = np.exp(scores.data - scores.data.max(-1, keepdims=True))
    output = program.like(scores, range(3), total)
    softmax = f"linalg.softmax dimension(2) ins({scores.name} : {scores.ty}) outs({output.name} : {scores.ty})"
    weights = program.tensor(
        lambda ty: f"{softmax} -> {ty}", powers / powers.sum(-1, keepdims=True), total, scores.dynamic
    )
    weights = program.mapped(weights, element, lambda weight: program.convert(weight, total, element), weights.data)
    values = operand(["d0", "d3", "d2"], {"d0": heads, "d3": keys, "d2": columns}, "d2")
    result = product([(weights, ["d0", "d1", "d3"]), values], draw.choice(["abc", "abc", "acb"]))
    turned = transpose(program, result, []) if draw.random() < 0.4 else None
    program.give(turned or result, tolerance)
    return x
