"""Builds a function on tensors and, beside it, the numbers that each of its tensors must hold.

All numbers are small and whole, so every order of a sum gives the same, and results are compared exactly.
"""

import math
import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

Array = np.ndarray[Any, Any]

# The largest whole number up to which each type is exact.
LIMITS = {"f32": 2**24, "f64": 2**40, "f16": 2048, "bf16": 256, "i8": 127, "i32": 2**30, "i64": 2**40}
LIMITS |= {"f8E4M3FN": 16, "f8E5M2": 8}
NUMPY_TYPES = {"f32": "f4", "f64": "f8", "f16": "f2", "i8": "i1", "i32": "i4", "i64": "i8"}
SIZES = [1, 1, 2, 3, 4, 5, 7, 8, 12, 16, 17, 31, 32, 33, 64, 65, 100, 128, 129, 257, 1000, 1024, 4100, 20000]
MOST_ELEMENTS = 70_000


@dataclass(frozen=True)
class Tensor:
    name: str
    data: Array
    element: str
    # Which sizes its type leaves open.
    dynamic: tuple[bool, ...]

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.data.shape)

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def ty(self) -> str:
        sizes = ["?" if is_open else str(size) for size, is_open in zip(self.shape, self.dynamic, strict=True)]
        return f"tensor<{'x'.join([*sizes, self.element])}>"

    @property
    def largest(self) -> int:
        return int(np.abs(self.data).max(initial=0))


def is_float(element: str) -> bool:
    return not element.startswith("i")


def arith(name: str, element: str) -> str:
    """The operation of `arith` that does `name` to signed numbers of the type `element`."""
    if name in ("max", "min"):
        return f"arith.{name}imumf" if is_float(element) else f"arith.{name}si"
    return f"arith.{name}{'f' if is_float(element) else 'i'}"


def compare(test: str, element: str) -> str:
    return f"arith.cmpf o{test}," if is_float(element) else f"arith.cmpi {'' if test == 'eq' else 's'}{test},"


def listed(items: Sequence[object]) -> str:
    return ", ".join(map(str, items))


def dimensions(numbers: Sequence[int] | range) -> list[str]:
    return [f"d{number}" for number in numbers]


class Program:
    def __init__(self, seed: int) -> None:
        self.draw = random.Random(seed)
        self.numbers = np.random.default_rng(seed)
        self.dynamic_share = self.draw.choice([0, 0, 0.3, 1])
        self.lines: list[str] = []
        self.arguments: list[Tensor] = []
        self.indices: dict[str, int] = {}
        # Each with the error that it may have, as a share of its largest magnitude.
        self.results: list[tuple[Tensor, float]] = []
        self.names = 0
        # What the next `linalg.generic` carries.
        self.attribute = ""

    def name(self) -> str:
        self.names += 1
        return f"%v{self.names}"

    def let(self, operation: str) -> str:
        name = self.name()
        self.lines.append(f"{name} = {operation}")
        return name

    def constant(self, value: float, element: str) -> str:
        return self.let(f"arith.constant {float(value) if is_float(element) else int(value)} : {element}")

    def index(self, value: int, is_hidden: bool = False) -> str:
        """A hidden one is an argument."""
        if not is_hidden:
            return self.constant(value, "index")
        name = self.name()
        self.indices[name] = value
        return name

    def is_dynamic(self) -> bool:
        return self.draw.random() < self.dynamic_share

    def shape(self, rank: int, most: int = MOST_ELEMENTS) -> list[int]:
        sizes: list[int] = []
        for _ in range(rank):
            sizes.append(self.draw.choice([size for size in SIZES if size * math.prod(sizes) <= most]))
        if rank and self.draw.random() < 0.02:
            sizes[0] = 0
        self.draw.shuffle(sizes)
        return sizes

    def argument(
        self, shape: Sequence[int], element: str, low: int = -3, high: int = 3, fixed: Sequence[int] = ()
    ) -> Tensor:
        """The sizes of the axes `fixed` are never dynamic."""
        data = np.asarray(self.numbers.integers(low, high, tuple(shape), endpoint=True))
        given = element if element in NUMPY_TYPES else "f32"
        tensor = Tensor(
            self.name(), data, given, tuple(self.is_dynamic() and axis not in fixed for axis in range(len(shape)))
        )
        self.arguments.append(tensor)
        return self.cast(tensor, element)

    def size_of(self, tensor: Tensor, axis: int) -> str:
        return self.let(f"tensor.dim {tensor.name}, {self.index(axis)} : {tensor.ty}")

    def sizes_of(self, tensor: Tensor) -> list[int | str]:
        return [self.size_of(tensor, axis) if tensor.dynamic[axis] else size for axis, size in enumerate(tensor.shape)]

    def tensor(self, operation: Callable[[str], str], data: Array, element: str, dynamic: Sequence[bool]) -> Tensor:
        """The result of what `operation` makes of its type."""
        ty = Tensor("", np.asarray(data), element, tuple(dynamic)).ty
        return Tensor(self.let(operation(ty)), np.asarray(data), element, tuple(dynamic))

    def filled(self, shape: Sequence[int], sizes: Sequence[int | str], element: str, value: int | None) -> Tensor:
        """Each of `sizes` is the same as in `shape`, or the name of an index. With no value it is left empty."""
        names = [size for size in sizes if isinstance(size, str)]
        dynamic = [isinstance(size, str) for size in sizes]
        data = np.full(tuple(shape), value or 0, np.int64)
        empty = self.tensor(lambda ty: f"tensor.empty({listed(names)}) : {ty}", data, element, dynamic)
        if value is None:
            return empty
        fill = f"linalg.fill ins({self.constant(value, element)} : {element}) outs({empty.name} : {empty.ty})"
        return self.tensor(lambda ty: f"{fill} -> {ty}", data, element, dynamic)

    def like(self, model: Tensor, axes: Sequence[int], element: str, value: int | None = None) -> Tensor:
        sizes = self.sizes_of(model)
        return self.filled([model.shape[axis] for axis in axes], [sizes[axis] for axis in axes], element, value)

    def generic(
        self,
        loops: int,
        inputs: Sequence[tuple[Tensor, Sequence[str]]],
        outputs: Sequence[tuple[Tensor, Sequence[str]]],
        body: Callable[..., str],
        results: Sequence[Array],
    ) -> list[Tensor]:
        """Each operand comes with its map. `body` is given the elements' names, and returns what it yields."""
        operands = [*inputs, *outputs]
        maps = [f"affine_map<({listed(dimensions(range(loops)))}) -> ({listed(map_)})>" for _, map_ in operands]
        kinds = ['"parallel"' if name in outputs[0][1] else '"reduction"' for name in dimensions(range(loops))]

        def group(word: str, members: Sequence[tuple[Tensor, Sequence[str]]]) -> str:
            names = listed([tensor.name for tensor, _ in members])
            return f"{word}({names} : {listed([tensor.ty for tensor, _ in members])})" if members else ""

        names = [self.name() for _ in outputs]
        elements = [self.name() for _ in operands]
        traits = f"{{indexing_maps = [{listed(maps)}], iterator_types = [{listed(kinds)}]}}"
        attributes = f"attrs = {{{self.attribute}}} " if self.attribute else ""
        self.attribute = ""
        self.lines.append(
            f"{listed(names)} = linalg.generic {traits} {group('ins', inputs)} {group('outs', outputs)} {attributes}{{"
        )
        declared = [f"{name}: {tensor.element}" for name, (tensor, _) in zip(elements, operands, strict=True)]
        self.lines.append(f"^body({listed(declared)}):")
        yielded = body(*elements)
        self.lines.append(f"linalg.yield {yielded} : {listed([tensor.element for tensor, _ in outputs])}")
        self.lines.append(f"}} -> ({listed([tensor.ty for tensor, _ in outputs])})")
        made = zip(names, results, outputs, strict=True)
        return [Tensor(name, np.asarray(data), first.element, first.dynamic) for name, data, (first, _) in made]

    def mapped(self, tensor: Tensor, element: str, body: Callable[[str], str], data: Array) -> Tensor:
        axes = dimensions(range(tensor.rank))
        output = self.like(tensor, range(tensor.rank), element)
        return self.generic(tensor.rank, [(tensor, axes)], [(output, axes)], lambda x, _: body(x), [data])[0]

    def within(self, tensor: Tensor, limit: int) -> Tensor:
        """`tensor`, cut off at `limit` if any of its numbers are beyond that."""
        if tensor.largest <= limit:
            return tensor
        element = tensor.element

        def body(x: str) -> str:
            low = self.let(f"{arith('max', element)} {x}, {self.constant(-limit, element)} : {element}")
            return self.let(f"{arith('min', element)} {low}, {self.constant(limit, element)} : {element}")

        return self.mapped(tensor, element, body, np.clip(tensor.data, -limit, limit))

    def convert(self, name: str, source: str, target: str) -> str:
        """A number in another type."""
        widths = {element: 8 if "E" in element else int(element.lstrip("bfi")) for element in (source, target)}
        if source == target:
            return name
        if is_float(source) != is_float(target):
            operation = "fptosi" if is_float(source) else "sitofp"
        elif widths[source] == widths[target]:
            return self.convert(self.convert(name, source, "f32"), "f32", target)
        elif widths[source] < widths[target]:
            operation = "extf" if is_float(source) else "extsi"
        else:
            operation = "truncf" if is_float(source) else "trunci"
        return self.let(f"arith.{operation} {name} : {source} to {target}")

    def cast(self, tensor: Tensor, element: str) -> Tensor:
        if tensor.element == element:
            return tensor
        fitting = self.within(tensor, LIMITS[element])
        return self.mapped(fitting, element, lambda x: self.convert(x, tensor.element, element), fitting.data)

    def give(self, tensor: Tensor, tolerance: float = 0) -> None:
        """Makes `tensor` a result."""
        if tensor.element not in NUMPY_TYPES:
            narrow = tensor.element
            tensor = self.mapped(tensor, "f32", lambda x: self.convert(x, narrow, "f32"), tensor.data)
        self.results.append((tensor, tolerance))

    def text(self) -> str:
        parameters = [f"{it.name}: {it.ty}" for it in self.arguments] + [f"{name}: index" for name in self.indices]
        types = listed([tensor.ty for tensor, _ in self.results])
        end = f"return {listed([tensor.name for tensor, _ in self.results])} : {types}"
        return "\n".join([f"func.func @main({listed(parameters)}) -> ({types}) {{", *self.lines, end, "}\n"])


Step = Callable[[Program, Tensor, list[Tensor]], Tensor | None]
# Each is given a tensor and all that there are. It returns a new one, or `None` if it does not suit that tensor.
STEPS: list[Step] = []


def step(function: Step) -> Step:
    STEPS.append(function)
    return function
