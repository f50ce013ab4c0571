"""A kernel that can be launched."""

from typing import Self

from gpu_opt import _native
from gpu_opt._output import KernelInfo


class Kernel(_native.Kernel):
    """A kernel on a device. `info` is its entry in the kernel table."""

    info: KernelInfo

    def __new__(cls, program: _native.Program, position: int, info: KernelInfo) -> Self:
        kernel = super().__new__(cls, program, position, info.name)
        kernel.info = info
        return kernel

    @property
    def name(self) -> str:
        """Its name in the source."""
        return self.info.name

    def _repr_html_(self) -> str:
        return self.info._repr_html_()
