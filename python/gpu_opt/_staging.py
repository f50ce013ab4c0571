"""Copies the host's arrays to a device for one launch, and back what the kernel has changed."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpu_opt import _native
from gpu_opt._arrays import Array
from gpu_opt._diagnostics import usage
from gpu_opt._layouts import Layout
from gpu_opt._queue import Queue


@dataclass(eq=False)
class Placement:
    """Where a kernel finds one array: the address of its first element, and its strides in bytes."""

    label: str
    array: Array
    layout: Layout
    strides: tuple[int, ...] = ()
    address: int = 0


def _bounds(start: int, array: Array, strides: tuple[int, ...]) -> tuple[int, int]:
    """The first byte of an array that starts at `start`, and the one after its last."""
    if 0 in array.shape:
        return start, start
    reaches = [(size - 1) * stride for size, stride in zip(array.shape, strides, strict=True)]
    return start + sum(min(it, 0) for it in reaches), start + sum(max(it, 0) for it in reaches) + array.itemsize


@dataclass
class Block:
    """One allocation, and the arrays in it."""

    memory: _native.Memory
    sent: NDArray[np.uint8]
    members: list[Placement] = field(default_factory=list)

    def view(self, member: Placement, contents: Any) -> NDArray[Any]:
        assert member.array.bits is not None
        offset = member.address - self.memory.address
        return np.ndarray(member.array.shape, member.array.bits.dtype, contents, offset, member.strides)


def _overlapping(placements: list[Placement]) -> list[list[Placement]]:
    """Groups the arrays whose spans overlap."""
    groups: list[list[Placement]] = []
    end = 0
    spans = [(_bounds(it.array.address, it.array, it.array.strides), it) for it in placements]
    for (low, high), placement in sorted(spans, key=lambda span: span[0]):
        if low >= end:
            groups.append([])
        groups[-1].append(placement)
        end = max(end, high)
    return groups


def _arrange(group: list[Placement]) -> list[dict[Placement, int]]:
    """Chooses the strides of arrays that overlap, and says where in which allocation each starts.

    They share one as they do on the host, if their types allow it. Otherwise only the same view is shared.
    """
    own = [placement.layout.own_strides(placement.array) for placement in group]
    if len(group) > 1 and None not in own:
        for placement, strides in zip(group, own, strict=True):
            placement.strides = strides or ()
        return [{placement: placement.array.address for placement in group}]
    copies: dict[object, dict[Placement, int]] = {}
    for placement in group:
        array = placement.array
        placement.strides = placement.layout.tight_strides(array)
        copies.setdefault((array.address, array.shape, array.strides, placement.strides), {})[placement] = 0
    return list(copies.values())


def _send(starts: dict[Placement, int], queue: Queue) -> Block:
    spans = [_bounds(start, placement.array, placement.strides) for placement, start in starts.items()]
    # What is aligned among the starts stays so on the device.
    low, high = min(low for low, _ in spans) // 16 * 16, max(high for _, high in spans)
    block = Block(queue.device.allocate(high - low), np.zeros(high - low, np.uint8))
    for placement, start in starts.items():
        placement.address = block.memory.address + start - low
        if 0 not in placement.array.shape:
            block.members.append(placement)
            block.view(placement, block.sent)[...] = placement.array.bits
    queue.stream.write(block.memory, block.sent)
    return block


def send(placements: list[Placement], queue: Queue) -> list[Block]:
    """Copies the arrays to the device, and fills in where each is."""
    return [_send(starts, queue) for group in _overlapping(placements) for starts in _arrange(group)]


def fetch(blocks: list[Block], queue: Queue) -> None:
    """Copies back the elements that have changed, or else raises and changes none."""
    changes = []
    for block in blocks:
        received = queue.stream.read(block.memory)
        # A read-only view may change through another argument, so it is looked at last.
        for member in sorted(block.members, key=_is_read_only):
            after = block.view(member, received)
            changed = after != block.view(member, block.sent)
            if not _is_read_only(member):
                changes.append((member.array.bits, after, changed))
                if len(block.members) > 1:
                    block.view(member, block.sent)[...] = after
            elif changed.any():
                raise usage(f"the kernel wrote to {member.label}, and that array is read-only")
    for bits, after, changed in changes:
        assert bits is not None
        np.copyto(bits, after, where=changed)


def _is_read_only(placement: Placement) -> bool:
    return placement.array.bits is not None and not placement.array.bits.flags.writeable
