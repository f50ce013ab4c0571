"""Arrays of numpy's or of any library with DLPack, in one form."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpu_opt import _native
from gpu_opt._elements import Unfit, describe
from gpu_opt._queue import Queue

# DLPack's numbers for kinds of memory. Pinned memory is the host's.
_HOST_MEMORY = {1, 3, 11}
_BACKENDS = {2: "cuda", 13: "cuda", 10: "hip"}
# And for types. These have their bits in their names,
_FAMILIES = {0: "int", 1: "uint", 2: "float", 4: "bfloat", 5: "complex"}
# and these follow one another from 6 on.
_BYTES = ["bool"] + [
    f"float8_{name}" for name in ("e3m4", "e4m3", "e4m3b11fnuz", "e4m3fn", "e4m3fnuz", "e5m2", "e5m2fnuz", "e8m0fnu")
]


@dataclass(frozen=True, eq=False)
class Array:
    """Elements in the host's memory or the device's. Strides are in bytes."""

    address: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    dtype: str
    itemsize: int
    # For the host's memory: the elements as unsigned integers or raw bytes, so that they compare bit by bit.
    bits: NDArray[Any] | None = None
    # For the device's: what keeps it allocated.
    owner: object = None


def dense_strides(shape: tuple[int, ...], itemsize: int) -> tuple[int, ...]:
    strides = []
    for size in reversed(shape):
        strides.append(itemsize)
        itemsize *= max(size, 1)
    return tuple(reversed(strides))


def _bits_dtype(itemsize: int) -> np.dtype[Any]:
    return np.dtype(f"u{itemsize}" if itemsize in (1, 2, 4, 8) else f"V{itemsize}")


def _of_numpy(array: NDArray[Any]) -> Array:
    if array.dtype.hasobject or not array.dtype.isnative or array.itemsize == 0:
        raise Unfit(f"its dtype is {array.dtype}, which no kernel can read")
    bits = np.asarray(array).view(_bits_dtype(array.itemsize))
    return Array(bits.ctypes.data, bits.shape, bits.strides, array.dtype.name, bits.itemsize, bits)


@dataclass
class _HostTensor:
    """Shows numpy a tensor's memory, and keeps that while numpy uses it."""

    capsule: object
    __array_interface__: dict[str, Any]


def _export(value: Any, queue: Queue) -> tuple[object, bool]:
    """A capsule of `value`, and whether its memory is the host's."""
    kind, ordinal = value.__dlpack_device__()
    is_host = kind in _HOST_MEMORY
    if not is_host and (_BACKENDS.get(kind), ordinal) != (queue.backend, queue.ordinal):
        place = f"{_BACKENDS[kind]}:{ordinal}" if kind in _BACKENDS else f"a device of DLPack's kind {int(kind)}"
        raise Unfit(f"its memory is on {place}, and the kernel on {queue.device.name}")
    # The producer orders its own work before what the stream is given next.
    request = {} if is_host else {"stream": queue.dlpack_stream()}
    try:
        return value.__dlpack__(**request, max_version=(1, 1)), is_host
    except TypeError:
        # This is how DLPack has a producer say that it knows no versions.
        return value.__dlpack__(**request), is_host


def _of_dlpack(value: Any, queue: Queue) -> Array:
    try:
        capsule, is_host = _export(value, queue)
        tensor = _native.describe_capsule(capsule)
    except (BufferError, RuntimeError, TypeError, ValueError) as error:
        raise Unfit(f"it cannot be read through DLPack: {error}") from error
    code, bits, lanes = tensor["type"]
    if lanes != 1 or bits % 8 or not (code in _FAMILIES or 6 <= code < 6 + len(_BYTES)):
        raise Unfit(f"its elements are packed, or of an unknown type (DLPack's {code}, with {lanes} x {bits} bits)")
    dtype = f"{_FAMILIES[code]}{bits}" if code in _FAMILIES else _BYTES[code - 6]
    address, shape, itemsize = tensor["address"], tuple(tensor["shape"]), bits // 8
    strides = tuple(itemsize * stride for stride in tensor["strides"] or dense_strides(shape, 1))
    if not is_host:
        return Array(address, shape, strides, dtype, itemsize, owner=capsule)
    if 0 in shape:
        return Array(address, shape, strides, dtype, itemsize, np.empty(shape, _bits_dtype(itemsize)))
    interface = {"version": 3, "shape": shape, "strides": strides, "typestr": _bits_dtype(itemsize).str}
    elements = np.asarray(_HostTensor(capsule, interface | {"data": (address, tensor["read_only"])}))
    return Array(address, shape, strides, dtype, itemsize, elements)


def is_array(value: object) -> bool:
    return isinstance(value, np.ndarray) or hasattr(value, "__dlpack__")


def array_of(value: object, queue: Queue) -> Array:
    """Looks at `value`'s memory, for a launch on `queue`."""
    if isinstance(value, np.ndarray):
        return _of_numpy(value)
    if is_array(value):
        return _of_dlpack(value, queue)
    raise Unfit(f"it must be a numpy array, a `Buffer` or a tensor with DLPack, and is {describe(value)}")
