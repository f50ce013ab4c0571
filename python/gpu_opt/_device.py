"""Where kernels run."""

import json
import operator
import os
from collections.abc import Sequence
from typing import Any, Unpack

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from gpu_opt import _native, _sources
from gpu_opt._buffer import Buffer
from gpu_opt._diagnostics import usage
from gpu_opt._keywords import Options
from gpu_opt._module import Module
from gpu_opt._options import flags_of, settings_of
from gpu_opt._output import Object


class Device:
    """A GPU, the simulator or the CPU. Any thread may use it.

    `device` is `cuda`, `hip`, either with a number as in `cuda:1`, `cpu`, `sim:CHIP`, or `auto`, which takes a GPU if
    there is one and else the CPU. The default is `GPU_OPT_DEVICE`, or `auto`.

    The simulator looks for `sim_checks`: `all`, `none`, or some of `races`, `unwritten`, `waits`, `promises` and
    `source`. With `stats` it counts what kernels do.
    """

    def __init__(
        self, device: str | None = None, *, sim_checks: str | Sequence[str] | None = None, stats: bool = False
    ) -> None:
        name = str(device or os.environ.get("GPU_OPT_DEVICE") or "auto")
        if sim_checks is None:
            sim_checks = os.environ.get("GPU_OPT_SIM_CHECKS") or "all"
        checks = sim_checks if isinstance(sim_checks, str) else ",".join(sim_checks) or "none"
        self._native = _native.Device(name, checks, bool(stats))
        if stats and self.backend != "simulator":
            raise usage("only the simulator has `stats`", 'open a device such as "sim:sm_80"')
        self._counts = stats

    @property
    def name(self) -> str:
        """Its product name."""
        return self._native.name

    @property
    def target(self) -> str:
        """Its chip, such as `sm_90` or `gfx90a:sramecc+:xnack-`, or `cpu`."""
        return self._native.target

    @property
    def backend(self) -> str:
        """`cuda`, `hip`, `cpu` or `simulator`."""
        return self._native.backend

    def compile(self, source: _sources.Source, **options: Unpack[Options]) -> Module:
        """Compiles for this device and loads the result. It takes what `gpu_opt.compile` does."""
        program = _native.Program(self._native, settings_of(flags_of(options)), *_sources.read(source))
        return Module(program, self._native)

    def load(self, file: Object | _sources.Source) -> Module:
        """Loads the object that suits it best from an hsaco, a cubin, PTX, a fatbin, a bundle or a `gpu.binary`.

        An object for the CPU device is native code, so trust it as you would a shared library.
        """
        return self.compile(file.bytes if isinstance(file, Object) else file)

    def empty(self, shape: int | Sequence[int], dtype: DTypeLike) -> Buffer:
        """A buffer with any contents. The simulator reports a kernel that uses them before they are written."""
        try:
            sizes = tuple(map(operator.index, shape if isinstance(shape, Sequence) else [shape]))
            element = np.dtype(dtype)
        except TypeError as error:
            raise usage(f"a buffer cannot have the shape {shape!r} and the dtype {dtype!r}: {error}") from None
        if not all(0 <= size < 1 << 63 for size in sizes):
            raise usage(f"a buffer cannot have the shape {sizes}")
        return Buffer(_native.Buffer._allocate(self._native, sizes, element), element)

    def upload(self, array: ArrayLike) -> Buffer:
        """A buffer with a copy of `array`."""
        elements = np.asarray(array)
        buffer = self.empty(elements.shape, elements.dtype)
        buffer.copy_from(elements)
        return buffer

    def tensor_map(self, array: object, box: Sequence[int], swizzle: int | None = None) -> _native.TensorMap:
        """An argument for a kernel that copies tiles of the shape `box` with TMA.

        `array` is a `Buffer`, or a tensor on this device. `swizzle` is 32, 64 or 128 bytes.
        """
        try:
            return _native.TensorMap(self._native, array, box, swizzle or 0)
        except (TypeError, OverflowError):
            raise usage(f"a tensor map cannot have the box {box!r} and the swizzle {swizzle!r}") from None

    def synchronize(self) -> None:
        """Waits for every launch, and raises the failure of one that was left running."""
        self._native.synchronize()

    def stats(self) -> list[dict[str, Any]]:
        """What each kernel has done on this simulator so far: the `kernels` in the JSON of `--stats`."""
        if not self._counts:
            raise usage("this device counts nothing", 'open a simulator as `Device("sim:CHIP", stats=True)`')
        kernels: list[dict[str, Any]] = json.loads(self._native.stats())
        return kernels

    def __repr__(self) -> str:
        return f"Device({self.name})"
