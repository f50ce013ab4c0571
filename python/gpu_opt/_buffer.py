"""Arrays that stay on a device."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gpu_opt._arrays import Array, dense_strides
from gpu_opt._diagnostics import usage
from gpu_opt._elements import Unfit
from gpu_opt._queue import Queue, Queues


class Buffer:
    """A row-major array in a device's memory, which launches use in place. `Device.upload` and `Device.empty` make one.

    Its memory is freed when nothing refers to it.
    """

    def __init__(self, queues: Queues, shape: tuple[int, ...], dtype: np.dtype[Any]) -> None:
        if dtype.hasobject or not dtype.isnative or dtype.itemsize == 0:
            raise usage(f"a buffer cannot have the dtype {dtype}, which no kernel can read")
        self.shape = shape
        self.dtype = dtype
        self.nbytes = math.prod(shape) * dtype.itemsize
        if min(shape, default=0) < 0 or self.nbytes >= 1 << 63:
            raise usage(f"a buffer cannot have the shape {shape}")
        self._queues = queues
        self._memory = queues.device.allocate(self.nbytes)

    @property
    def address(self) -> int:
        """Its address on the device."""
        return self._memory.address

    def copy_from(self, array: ArrayLike) -> None:
        """Sets its elements from an array of its shape and dtype."""
        elements = np.asarray(array)
        if (elements.shape, elements.dtype) != (self.shape, self.dtype):
            raise usage(f"{self!r} cannot take an array of shape {elements.shape} and dtype {elements.dtype}")
        self._queues.own().stream.write(self._memory, elements.ravel().view(np.uint8))

    def numpy(self) -> NDArray[Any]:
        """A copy of its elements, once the launches so far are over."""
        return np.frombuffer(self._queues.own().stream.read(self._memory), self.dtype).reshape(self.shape)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ValueError("a buffer can only be copied to the host")
        return np.asarray(self.numpy(), dtype)

    def __repr__(self) -> str:
        return f"Buffer(shape={self.shape}, dtype={self.dtype}, on {self._queues.device.name})"

    def _as_array(self, queue: Queue) -> Array:
        if queue.device is not self._queues.device:
            raise Unfit("it is a buffer of another `Device`")
        strides = dense_strides(self.shape, self.dtype.itemsize)
        return Array(self.address, self.shape, strides, self.dtype.name, self.dtype.itemsize, owner=self._memory)
