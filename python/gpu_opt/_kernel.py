"""A kernel that can be launched."""

import functools
from typing import Self

from gpu_opt import _native
from gpu_opt._output import KernelInfo


class Kernel(_native.Kernel):
    """A kernel on a device. `info` is its entry in the kernel table."""

    info: KernelInfo
    _program: _native.Program
    _position: int

    def __new__(cls, program: _native.Program, position: int, info: KernelInfo) -> Self:
        kernel = super().__new__(cls, program, position, info.name)
        kernel.info = info
        kernel._program = program
        kernel._position = position
        return kernel

    @property
    def name(self) -> str:
        """Its name in the source."""
        return self.info.name

    @functools.cached_property
    def assembly(self) -> str:
        """The assembly of its module: PTX for NVIDIA, and the chip's own for AMD."""
        return self._program.assembly(self._position)

    def _repr_html_(self) -> str:
        return self.info._repr_html_()
