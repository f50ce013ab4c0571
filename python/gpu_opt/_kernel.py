"""Launches a kernel."""

import numbers
import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from gpu_opt import _native
from gpu_opt._arguments import Arguments
from gpu_opt._diagnostics import usage
from gpu_opt._output import KernelInfo
from gpu_opt._parameters import parameters_of
from gpu_opt._queue import Queue, Queues

Sizes: TypeAlias = int | Sequence[int]


@dataclass(frozen=True)
class Launch:
    """One launch, as the native module reads it."""

    grid: list[int]
    block: list[int]
    cluster: list[int] | None
    shared: int
    values: list[bytes]
    memories: list[_native.Memory]


def _is_size(number: object) -> bool:
    return isinstance(number, numbers.Integral) and 0 <= int(number) < 1 << 32


def _sizes(what: str, given: Sizes) -> list[int]:
    sizes = list(given) if isinstance(given, Sequence) or np.ndim(given) == 1 else [given]  # type: ignore[arg-type]
    if not 1 <= len(sizes) <= 3 or not all(map(_is_size, sizes)):
        raise usage(f"`{what}` is one to three whole numbers below 2^32, and not {given!r}")
    return [int(size) for size in sizes] + [1] * (3 - len(sizes))


class Kernel:
    """A kernel on a device. `info` is its entry in the kernel table."""

    def __init__(self, native: _native.Kernel, info: KernelInfo, queues: Queues) -> None:
        self.info = info
        self._native = native
        self._queues = queues
        self._parameters = parameters_of(info)

    @property
    def name(self) -> str:
        """Its name in the source."""
        return self.info.name

    def launch(
        self,
        grid: Sizes,
        block: Sizes,
        *arguments: object,
        shared: int = 0,
        cluster: Sizes | None = None,
        stream: object = None,
    ) -> None:
        """Runs `grid` blocks of `block` threads, with `shared` bytes of dynamic workgroup memory, and waits for them.

        The arguments are those of the source. A memref or a pointer takes a numpy array, a `Buffer`, or anything with
        DLPack. The host's arrays are copied in, and what the kernel changed is copied back. Memory on the device is
        used in place.

        On a GPU, `stream` orders the launch on a `torch.cuda.Stream`, or on a driver's handle. The call then returns
        at once, unless something must be copied back.
        """
        queue = self._queues.own() if stream is None else self._queues.foreign(stream)
        packed, launch = self._prepare(grid, block, arguments, shared, cluster, queue)
        if stream is None or packed.has_copies:
            self._native.run(queue.stream, launch)
            packed.copy_back()
        else:
            self._native.queue(queue.stream, launch)
            self._queues.has_pending_work = True

    def time(
        self,
        grid: Sizes,
        block: Sizes,
        *arguments: object,
        shared: int = 0,
        cluster: Sizes | None = None,
        stream: object = None,
        repeat: int = 10,
    ) -> float:
        """The median seconds of `repeat` launches, by the device's own events and without the copies.

        The host's arrays are left as they were. Only a GPU's time says anything about a kernel: on a simulator, compare
        `Device.stats`.
        """
        if not isinstance(repeat, int) or repeat < 1:
            raise usage(f"`repeat` is a whole number from 1 on, and not {repeat!r}")
        queue = self._queues.own() if stream is None else self._queues.foreign(stream)
        _packed, launch = self._prepare(grid, block, arguments, shared, cluster, queue)
        return statistics.median(self._native.time(queue.stream, launch) for _ in range(repeat))

    def _prepare(
        self, grid: Sizes, block: Sizes, given: Sequence[object], shared: int, cluster: Sizes | None, queue: Queue
    ) -> tuple[Arguments, Launch]:
        sizes = _sizes("grid", grid), _sizes("block", block), None if cluster is None else _sizes("cluster", cluster)
        if not _is_size(shared):
            raise usage(f"`shared` is a number of bytes, and not {shared!r}")
        if len(given) != len(self._parameters):
            counts = f"`{self.name}` takes {len(self._parameters)} arguments, and was given {len(given)}"
            missing = self._parameters[len(given) :]
            raise usage(f"{counts}: {missing[0].label} is missing" if missing else counts, f"it is {self!r}")
        packed = Arguments(self._parameters, given, queue)
        return packed, Launch(*sizes, int(shared), packed.values, packed.memories)

    def __repr__(self) -> str:
        types = (it.ty or f"{it.fields[0]['size']} bytes" for it in self._parameters)
        return f"{self.name}({', '.join(types)})"

    def _repr_html_(self) -> str:
        return self.info._repr_html_()
