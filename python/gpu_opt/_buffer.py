"""Arrays that stay on a device."""

import math
import numbers
from collections.abc import Iterator
from types import EllipsisType
from typing import Any, TypeAlias

import numpy as np
from numpy.lib.stride_tricks import as_strided
from numpy.typing import ArrayLike, NDArray

from gpu_opt import _native
from gpu_opt._diagnostics import usage
from gpu_opt._dtypes import dtype_named

Index: TypeAlias = int | slice | EllipsisType | None
# DLPack's name for the host.
_HOST = (1, 0)


class Buffer(_native.Buffer):
    """An array in a device's memory, which calls use in place. `Device.upload` and `Device.empty` make one.

    It slices as a numpy array does, and other libraries take it through DLPack. Its memory is freed once nothing refers
    to it.
    """

    def __init__(self, other: _native.Buffer, dtype: np.dtype[Any] | None = None) -> None:
        self.dtype = dtype_named(*self._element) if dtype is None else dtype
        self.nbytes = math.prod(self.shape) * self.dtype.itemsize

    def __getitem__(self, key: Index | tuple[Index, ...]) -> "Buffer":
        """A view of the same memory."""
        parts = key if isinstance(key, tuple) else (key,)
        for part in parts:
            if not isinstance(part, numbers.Integral | slice | EllipsisType | None) or isinstance(part, bool):
                raise usage(f"a buffer is indexed by integers, slices, `None` and `...`, and not by {part!r}")
        # numpy works the view out on an array of the same strides, whose elements it never reads.
        whole = as_strided(np.empty(1, self.dtype), self.shape, self.strides)
        view = whole[parts if Ellipsis in parts else (*parts, ...)]
        offset = view.ctypes.data - whole.ctypes.data if view.size else 0
        return Buffer(self._view(offset, view.shape, view.strides), self.dtype)

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("a buffer of rank 0 has no length")
        return self.shape[0]

    def __bool__(self) -> bool:
        return True

    def __iter__(self) -> Iterator["Buffer"]:
        return (self[position] for position in range(len(self)))

    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        """Work that was left running is waited for, so the result suits any stream."""
        wanted = self.__dlpack_device__() if dl_device is None else dl_device
        if wanted == _HOST and (copy or copy is None and self._device.backend != "cpu"):
            # Before version 2.1, numpy does not know this keyword.
            keywords: dict[str, Any] = {} if max_version is None else {"max_version": max_version}
            return self.numpy().__dlpack__(**keywords)
        if self._device.backend == "simulator":
            raise BufferError("no other library can use the simulator's memory; `numpy()` gives a copy")
        if wanted != self.__dlpack_device__() or copy:
            raise BufferError("a buffer is exported in place, or as a copy on the host")
        self._share()
        return self._capsule(max_version is not None and max_version[0] >= 1)

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        if self._device.backend not in ("cuda", "hip"):
            raise AttributeError("only a buffer on a GPU has `__cuda_array_interface__`")
        self._share()
        data = (self.address if self.nbytes else 0, False)
        return {"version": 3, "shape": self.shape, "strides": self.strides, "typestr": self.dtype.str, "data": data}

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
