"""One operation with its operands and its right result, and the values that the families share."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

Array = NDArray[Any]

LARGEST = np.finfo("f4").max
EDGE_FLOATS = np.array(
    [0, -0.0, 1, -1, 0.5, -0.5, 1.5, 2.5, -2.5, 300, -300, 7e4, 3e9, -3e9, LARGEST, -LARGEST, np.inf, -np.inf, np.nan],
    "f4",
)


def edge_integers(dtype: DTypeLike) -> Array:
    limits = np.iinfo(np.dtype(dtype).name)
    return np.array([0, 1, -1, 2, -2, 3, 7, -8, 100, -100, limits.max, limits.min, limits.min + 1], dtype)


def pairs(values: Array) -> tuple[Array, Array]:
    """Each value beside each."""
    return np.repeat(values, len(values)), np.tile(values, len(values))


def element_of(array: Array) -> str:
    prefix = {"b": "i", "i": "i", "u": "ui", "f": "f"}[array.dtype.kind]
    return f"{prefix}{1 if array.dtype == bool else 8 * array.itemsize}"


def type_of(array: Array) -> str:
    return f"tensor<{'x'.join([*map(str, array.shape), element_of(array)])}>"


class Constant:
    """An operand that the compiler sees, and so may fold."""

    def __init__(self, values: ArrayLike, dtype: DTypeLike | None = None) -> None:
        self.array = np.array(values, dtype)
        self.type = type_of(self.array)

    def definition(self) -> str:
        is_boolean = self.array.dtype == bool
        values = str(self.array.tolist()).lower() if is_boolean else f'"0x{self.array.tobytes().hex()}"'
        return f'"tosa.const"() {{values = dense<{values}> : {self.type}}} : () -> {self.type}'


class Shape:
    def __init__(self, *sizes: int) -> None:
        self.sizes = list(sizes)
        self.type = f"!tosa.shape<{len(sizes)}>"

    def definition(self) -> str:
        values = f"dense<{self.sizes}> : tensor<{len(self.sizes)}xindex>"
        return f"tosa.const_shape {{values = {values}}} : () -> {self.type}"


@dataclass
class Case:
    operation: str
    # A plain array is an argument of the function.
    operands: list[Array | Constant | Shape]
    result: Array
    attributes: str = ""
    # With none, even the sign of a zero must be right.
    tolerance: float | None = None

    def text(self) -> str:
        parameters, lines, types = [], [], []
        for number, operand in enumerate(self.operands):
            if isinstance(operand, np.ndarray):
                types.append(type_of(operand))
                parameters.append(f"%x{number}: {types[-1]}")
            else:
                types.append(operand.type)
                lines.append(f"%x{number} = {operand.definition()}")
        names = ", ".join(f"%x{number}" for number in range(len(types)))
        result = type_of(self.result)
        lines.append(f"%y = tosa.{self.operation} {names} {{{self.attributes}}} : ({', '.join(types)}) -> {result}")
        return "\n".join(
            [f"func.func @main({', '.join(parameters)}) -> {result} {{", *lines, f"return %y : {result}", "}"]
        )

    def agrees_with(self, got: Array) -> Array:
        if self.result.dtype.kind != "f":
            return np.asarray(got.view(self.result.dtype) == self.result)
        is_close = np.isclose(got, self.result, rtol=self.tolerance or 0, atol=self.tolerance or 0, equal_nan=True)
        if self.tolerance is None:
            is_close &= np.isnan(got) | (np.signbit(got) == np.signbit(self.result))
        return np.asarray(is_close)


Cases = Iterator[Case]
