"""Holds one launch's arguments against a kernel's parameters, and packs them."""

import contextlib
from collections.abc import Iterator, Sequence

from gpu_opt import _native, _staging
from gpu_opt._arrays import array_of, is_array
from gpu_opt._buffer import Buffer
from gpu_opt._diagnostics import usage
from gpu_opt._elements import Unfit
from gpu_opt._layouts import Layout
from gpu_opt._parameters import Parameter, pack_field
from gpu_opt._queue import Queue
from gpu_opt._staging import Placement


@contextlib.contextmanager
def _blaming(parameter: Parameter) -> Iterator[None]:
    try:
        yield
    except (Unfit, OverflowError) as why:
        raise usage(f"{parameter.label}: {why}") from why.__cause__


def _place(parameter: Parameter, layout: Layout, value: object, queue: Queue) -> Placement:
    array = value._as_array(queue) if isinstance(value, Buffer) else array_of(value, queue)
    layout.check(array)
    if array.bits is not None:
        return Placement(parameter.label, array, layout)
    # Behind a pointer, the kernel alone knows the layout.
    strides = layout.own_strides(array) if parameter.is_memref else array.strides
    if strides is None:
        actual = tuple(stride // array.itemsize for stride in array.strides)
        raise Unfit(f"its strides are {actual}, which the type does not allow, and a device's memory is not copied")
    return Placement(parameter.label, array, layout, strides, array.address)


class Arguments:
    """The bytes of each argument in the kernel's table, with the host's arrays copied to the device."""

    def __init__(self, parameters: list[Parameter], given: Sequence[object], queue: Queue) -> None:
        self._queue = queue
        self._checked = [self._check(parameter, value) for parameter, value in zip(parameters, given, strict=True)]
        placements = [it for it in self._checked if isinstance(it, Placement)]
        self._blocks = _staging.send([it for it in placements if it.array.bits is not None], queue)
        self._descriptors: list[_native.Memory] = []
        self._buffers = [it.array.owner for it in placements if isinstance(it.array.owner, _native.Memory)]
        self.values: list[bytes] = []
        for parameter, checked in zip(parameters, self._checked, strict=True):
            with _blaming(parameter):
                self.values += [checked] if isinstance(checked, bytes) else self._pack(parameter, checked)

    def _check(self, parameter: Parameter, value: object) -> bytes | Placement:
        with _blaming(parameter):
            if parameter.layout and (parameter.is_memref or isinstance(value, Buffer) or is_array(value)):
                return _place(parameter, parameter.layout, value, self._queue)
            return parameter.pack_value(value)

    def _pack(self, parameter: Parameter, placement: Placement) -> list[bytes]:
        if not parameter.is_memref:
            return parameter.pack_fields({("aligned", None): placement.address})
        descriptor = parameter.descriptor(placement)
        if not parameter.is_unranked:
            return parameter.pack_fields(descriptor)
        index_size = parameter.fields[0]["size"]
        sizes = {"allocated": 8, "aligned": 8}
        contents = b"".join(pack_field(name, it, sizes.get(name, index_size)) for (name, _), it in descriptor.items())
        memory = self._queue.device.allocate(len(contents))
        self._queue.stream.write(memory, contents)
        self._descriptors.append(memory)
        rank = placement.layout.rank(placement.array)
        return parameter.pack_fields({("rank", None): rank, ("descriptor", None): memory.address})

    @property
    def has_copies(self) -> bool:
        """Whether some memory was allocated for this launch alone."""
        return bool(self._blocks or self._descriptors)

    @property
    def memories(self) -> list[_native.Memory]:
        return [*(block.memory for block in self._blocks), *self._descriptors, *self._buffers]

    def copy_back(self) -> None:
        _staging.fetch(self._blocks, self._queue)
