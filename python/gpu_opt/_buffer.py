"""Arrays that stay on a device."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gpu_opt import _native
from gpu_opt._diagnostics import usage


class Buffer(_native.Buffer):
    """A row-major array in a device's memory, which launches use in place. `Device.upload` and `Device.empty` make one.

    Its memory is freed when nothing refers to it.
    """

    def __init__(self, device: _native.Device, shape: tuple[int, ...], dtype: np.dtype[Any]) -> None:
        self.shape = shape
        self.dtype = dtype
        self.nbytes = math.prod(shape) * dtype.itemsize

    def copy_from(self, array: ArrayLike) -> None:
        """Sets its elements from an array of its shape and dtype."""
        elements = np.asarray(array, order="C")
        if (elements.shape, elements.dtype) != (self.shape, self.dtype):
            raise usage(f"{self!r} cannot take an array of shape {elements.shape} and dtype {elements.dtype}")
        self._write(elements)

    def numpy(self) -> NDArray[Any]:
        """A copy of its elements, once the launches so far are over."""
        elements = np.empty(self.shape, self.dtype)
        self._read_into(elements)
        return elements

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ValueError("a buffer can only be copied to the host")
        return np.asarray(self.numpy(), dtype)

    def __repr__(self) -> str:
        return f"Buffer(shape={self.shape}, dtype={self.dtype}, on {self._device.name})"
