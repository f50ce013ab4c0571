"""Which of numpy's types stand for each of MLIR's, and the bytes of a single value."""

import math
import numbers
import re
import warnings
from dataclasses import dataclass

import numpy as np

from gpu_opt import _native

_PLAIN = {"f16": "float16", "f32": "float32", "f64": "float64", "complex<f32>": "complex64"}
_PLAIN |= {"complex<f64>": "complex128"}
_INTEGER = re.compile(r"[su]?i(\d+)")
_NARROW_FLOAT = re.compile(r"f([468])(E\w+)")
_VECTOR = re.compile(r"vector<((?:\d+x)*)(.+)>")


class Unfit(Exception):
    """Why a value cannot be an argument. The caller says which argument that is."""


def _ml_dtype(ty: str) -> str | None:
    """The name that `ml_dtypes` has for a float that numpy lacks."""
    narrow = _NARROW_FLOAT.fullmatch(ty)
    return f"float{narrow[1]}_{narrow[2].lower()}" if narrow else "bfloat16" if ty == "bf16" else None


def _integer_bits(ty: str) -> int | None:
    integer = _INTEGER.fullmatch(ty)
    return int(integer[1]) if integer else None


def _dtypes(ty: str, index_size: int | None) -> dict[str, int]:
    """The names of the dtypes that hold `ty`, with their sizes. It is empty for a type that numpy has nothing for."""
    if ty in _PLAIN:
        return {_PLAIN[ty]: np.dtype(_PLAIN[ty]).itemsize}
    if name := _ml_dtype(ty):
        return {name: 2, "uint16": 2} if ty == "bf16" else {name: 1, "uint8": 1}
    if ty == "index":
        sizes = [index_size] if index_size else [8, 4]
        return {f"{sign}int{8 * size}": size for size in sizes for sign in ("", "u")}
    bits = _integer_bits(ty)
    if bits is None or bits > 64:
        return {}
    size = next(size for size in (1, 2, 4, 8) if 8 * size >= bits)
    narrow = {1: ["bool"], 2: ["int2", "uint2"], 4: ["int4", "uint4"]}.get(bits, [])
    return dict.fromkeys([*narrow, f"int{8 * size}", f"uint{8 * size}"], size)


@dataclass(frozen=True)
class Element:
    """A memref's element. The lanes of a vector are an array's last dimensions."""

    dtypes: dict[str, int]
    lanes: tuple[int, ...]
    size: int | None

    @staticmethod
    def of(ty: str, size: int | None, index_size: int | None) -> "Element":
        vector = _VECTOR.fullmatch(ty)
        dtypes = _dtypes(vector[2] if vector else ty, index_size)
        lanes = [int(count) for count in vector[1].split("x")[:-1]] if vector and dtypes else []
        if lanes and size:
            # A row of three is stored as one of four, and a row of bits is packed.
            lanes[-1] = size // next(iter(dtypes.values())) // math.prod(lanes[:-1])
        return Element(dtypes, tuple(lanes), size)

    def check(self, dtype: str, itemsize: int) -> None:
        if self.dtypes and dtype not in self.dtypes:
            raise Unfit(f"its dtype is {dtype}, and must be {' or '.join(self.dtypes)}")
        if not self.dtypes and self.size not in (None, itemsize):
            raise Unfit(f"its elements have {itemsize} bytes, and must have {self.size}")


def integer_bytes(value: object, bits: int, size: int) -> bytes:
    """MLIR's integers have no sign, so an `i8` may be anything from -128 to 255."""
    if not isinstance(value, numbers.Integral | np.bool_):
        raise Unfit(f"it must be an integer, and is {describe(value)}")
    number = int(value)
    if not -(1 << bits - 1) <= number < 1 << bits:
        raise Unfit(f"{number} does not fit in {bits} bits")
    return (number % (1 << bits)).to_bytes(size, "little")


def _narrow_float_bytes(value: object, ty: str, name: str) -> bytes:
    if isinstance(value, np.generic) and value.dtype.name in _dtypes(ty, None):
        return value.tobytes()
    if not isinstance(value, numbers.Real):
        raise Unfit(f"it must be a number, and is {describe(value)}")
    if ty == "bf16":
        return _native.bf16_bits(float(value)).to_bytes(2, "little")
    try:
        import ml_dtypes
    except ImportError:
        raise Unfit(
            "converting a number to it needs `ml_dtypes`; install that, or give its bits as `np.uint8`"
        ) from None
    return np.array(float(value), getattr(ml_dtypes, name)).tobytes()


def value_bytes(value: object, ty: str, size: int) -> bytes:
    """`value` as the `size` bytes of a `ty`. Bytes are taken as they are."""
    if isinstance(value, np.ndarray) and value.ndim == 0:
        value = value[()]
    if isinstance(value, bytes | bytearray | np.void):
        raw = value.tobytes() if isinstance(value, np.void) else bytes(value)
    elif bits := 8 * size if ty == "index" else _integer_bits(ty):
        raw = integer_bytes(value, bits, size)
    elif name := _ml_dtype(ty):
        raw = _narrow_float_bytes(value, ty, name)
    elif ty in _PLAIN:
        if not isinstance(value, numbers.Complex if ty.startswith("complex") else numbers.Real):
            raise Unfit(f"it must be a number, and is {describe(value)}")
        with warnings.catch_warnings(action="ignore"):
            raw = np.array(value, _PLAIN[ty]).tobytes()
    elif (vector := _VECTOR.fullmatch(ty)) and vector[1].count("x") == 1 and (lane := _dtypes(vector[2], 8)):
        if not isinstance(value, list | tuple | np.ndarray) or len(value) != int(vector[1][:-1]):
            raise Unfit(f"it must be a list of {vector[1][:-1]} numbers, and is {describe(value)}")
        raw = b"".join(value_bytes(it, vector[2], next(iter(lane.values()))) for it in value).ljust(size, b"\0")
    else:
        raise Unfit(f"it must be given as {size} `bytes`, and is {describe(value)}")
    if len(raw) != size:
        raise Unfit(f"it must have {size} bytes, and has {len(raw)}")
    return raw


def describe(value: object) -> str:
    return "None" if value is None else f"of type `{type(value).__name__}`"
