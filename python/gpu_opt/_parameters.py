"""A kernel's parameters as its source has them, and the bytes that each becomes. All comes from the kernel's table."""

import itertools
import numbers
import re
from dataclasses import dataclass
from typing import Any

import numpy as np

from gpu_opt._diagnostics import usage
from gpu_opt._elements import Element, Unfit, describe, integer_bytes, value_bytes
from gpu_opt._layouts import Layout
from gpu_opt._output import KernelInfo
from gpu_opt._staging import Placement

# MLIR's names for LLVM's types, which are all that is known of a kernel in C or Rust.
_LLVM_TYPES = {"half": "f16", "bfloat": "bf16", "float": "f32", "double": "f64", "ptr": "!llvm.ptr"}
_UNRANKED = re.compile(r"memref<\*x(vector<[^>]*>|complex<[^>]*>|[^,>]+)")
_ANY_ARRAY = Layout(Element({}, (), None))


@dataclass(frozen=True)
class Parameter:
    """One parameter. `fields` are the entries of the kernel's table that it became."""

    label: str
    # It is empty if the object gives only a size.
    ty: str
    fields: tuple[dict[str, Any], ...]
    # What it requires of an array, if it takes one.
    layout: Layout | None

    @property
    def is_memref(self) -> bool:
        return self.ty.startswith("memref<")

    @property
    def is_unranked(self) -> bool:
        return self.ty.startswith("memref<*")

    def pack_value(self, value: object) -> bytes:
        size = self.fields[0]["size"]
        if self.ty.startswith("!llvm.ptr"):
            if value is not None and not isinstance(value, numbers.Integral):
                raise Unfit(f"it must be an array, an address or None, and is {describe(value)}")
            return integer_bytes(0 if value is None else value, 8 * size, size)
        if self.ty:
            return value_bytes(value, self.ty, size)
        if isinstance(value, np.generic):
            return value_bytes(value.tobytes(), "", size)
        guess = "f" if isinstance(value, float) else "i"
        return value_bytes(0 if value is None else value, f"{guess}{8 * size}", size)

    def descriptor(self, placement: Placement) -> dict[tuple[str, int | None], int]:
        """The fields of the array's descriptor in order, by name and dimension."""
        array, layout = placement.array, placement.layout
        unit, axes = layout.element_size(array), range(layout.rank(array))
        pointer = (placement.address - layout.offset * unit) % (1 << 64)
        fields: dict[tuple[str, int | None], int] = {("allocated", None): pointer, ("aligned", None): pointer}
        fields["offset", None] = layout.offset
        fields |= {("size", axis): array.shape[axis] for axis in axes}
        return fields | {("stride", axis): placement.strides[axis] // unit for axis in axes}

    def pack_fields(self, known: dict[tuple[str, int | None], int]) -> list[bytes]:
        packed = []
        for field in self.fields:
            source = field.get("source", {})
            name = source.get("field", "aligned")
            packed.append(pack_field(name, known[name, source.get("dimension")], field["size"]))
        return packed


def pack_field(name: str, number: int, size: int) -> bytes:
    try:
        return number.to_bytes(size, "little", signed=name in ("offset", "size", "stride"))
    except OverflowError:
        raise Unfit(f"its {name} of {number} does not fit in {8 * size} bits") from None


def _index_size(fields: list[dict[str, Any]]) -> int | None:
    for field in fields:
        source = field.get("source", {})
        if source.get("type") == "index" or source.get("field") in ("offset", "rank"):
            return int(field["size"])
    return None


def _type_and_layout(fields: tuple[dict[str, Any], ...], index_size: int | None) -> tuple[str, Layout | None]:
    first = fields[0]
    if "source" in first:
        ty = first["source"]["type"]
    else:
        ty = "!llvm.ptr" if first["kind"] == "global_buffer" else first.get("type", "")
        ty = _LLVM_TYPES.get(ty, ty)
    for field in fields:
        if memref := field.get("source", {}).get("memref"):
            return ty, Layout.of(ty, memref, index_size)
    if unranked := _UNRANKED.match(ty):
        return ty, Layout(Element.of(unranked[1], None, index_size))
    may_be_pointer = ty.startswith("!llvm.ptr") or (not ty and first["size"] == 8)
    return ty, _ANY_ARRAY if may_be_pointer else None


def parameters_of(kernel: KernelInfo) -> list[Parameter]:
    if "args" not in kernel.entry:
        raise usage(f"the object does not describe the arguments of `{kernel.name}`, so they cannot be packed")
    fields = [field for field in kernel.entry["args"] if not field["kind"].startswith("hidden_")]
    index_size, parameters = _index_size(fields), []
    numbered = [(field.get("source", {}).get("argument", number), field) for number, field in enumerate(fields)]
    for number, group in itertools.groupby(numbered, key=lambda pair: pair[0]):
        own = tuple(field for _, field in group)
        ty, layout = _type_and_layout(own, index_size)
        shown = " ".join(word for word in (own[0].get("name"), ty) if word)
        label = f"argument {number + 1} of `{kernel.name}`" + (f" (`{shown}`)" if shown else "")
        parameters.append(Parameter(label, ty, own, layout))
    return parameters
