"""The streams on which a device's work is ordered."""

import threading
from dataclasses import dataclass
from typing import Any

from gpu_opt import _native
from gpu_opt._diagnostics import usage

# What DLPack calls a driver's default stream, whose own handle is 0.
_DEFAULT_STREAMS = {"cuda": 1, "hip": 0}


@dataclass(frozen=True)
class Queue:
    """One stream of one device."""

    device: _native.Device
    ordinal: int
    stream: _native.Stream

    @property
    def backend(self) -> str:
        return self.device.backend

    def dlpack_stream(self) -> int:
        return self.stream.handle or _DEFAULT_STREAMS[self.backend]


class Queues:
    """A device's streams: one for each of Python's threads, and any that the user brings."""

    def __init__(self, device: _native.Device, ordinal: int) -> None:
        self.device = device
        self._ordinal = ordinal
        self._of_thread = threading.local()
        # Whether a launch has been left running on a stream of the user's.
        self.has_pending_work = False

    def own(self) -> Queue:
        """The calling thread's, after any launch that was left running."""
        if self.has_pending_work:
            self.synchronize()
        if not hasattr(self._of_thread, "queue"):
            self._of_thread.queue = Queue(self.device, self._ordinal, self.device.stream())
        queue: Queue = self._of_thread.queue
        return queue

    def foreign(self, stream: Any) -> Queue:
        """`stream` is torch's, one with the protocol `__cuda_stream__`, or a driver's handle."""
        handle = stream.__cuda_stream__()[1] if hasattr(stream, "__cuda_stream__") else stream
        handle = getattr(handle, "cuda_stream", handle)
        if not isinstance(handle, int) or not 0 <= handle < 1 << 64:
            raise usage(f"`stream` is a `torch.cuda.Stream` or a driver's handle, and not {stream!r}")
        return Queue(self.device, self._ordinal, self.device.foreign_stream(handle))

    def synchronize(self) -> None:
        self.has_pending_work = False
        self.device.synchronize()
