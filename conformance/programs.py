"""Builds programs, with what each must leave in its buffers. What MLIR leaves undefined is never compared."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from conformance.numbers import I1, I64, Array, Sizes, Type, shaped, value_type


@dataclass
class Check:
    """What a buffer, or one of its rows, must hold."""

    label: str
    buffer: str
    row: int | None
    ty: Type
    expected: Array
    defined: Array
    ulps: int = 0
    zeros_alike: bool = False
    # If set, a float may be off by this share of its size or of 1, or by 4 units in its last place.
    tolerance: ClassVar[float] = 0

    def complaint(self, buffers: dict[str, Array]) -> str | None:
        ty = self.ty
        got = (buffers[self.buffer] if self.row is None else buffers[self.buffer][self.row]).astype(np.uint64).ravel()
        wanted = ty.encode(self.expected).ravel()
        seen, due, right = ty.decode(got), ty.decode(wanted), got == wanted
        if ty.fraction:
            if self.ulps:
                right |= (np.maximum(got, wanted) - np.minimum(got, wanted) <= self.ulps) & ~np.isnan(seen + due)
            if self.ulps or self.zeros_alike:
                right |= seen == due
            right |= np.isnan(seen) & np.isnan(due)
            if self.tolerance:
                share = max(self.tolerance, 4 * 2.0**-ty.fraction)
                right |= ~np.isfinite(due) | (np.abs(seen - due) <= share * np.maximum(np.abs(due), 1))
        wrong = np.flatnonzero(~right & self.defined.ravel())
        return f"{self.label}[{wrong[0]}] is {seen[wrong[0]]}, not {due[wrong[0]]}" if wrong.size else None


def with_constants(body: str) -> str:
    """Defines each `%c7` that `body` uses as the index 7, and each `%i7` as the i32."""
    used = sorted(set(re.findall(r"%([ci])(\d+)\b", body)))
    return "".join(f"%{k}{n} = arith.constant {n} : {'index' if k == 'c' else 'i32'}\n" for k, n in used) + body


def sizes(values: Sequence[int | str]) -> list[str]:
    return [it if isinstance(it, str) else f"%c{it}" for it in [*values, 1, 1][:3]]


def launch(body: str, threads: Sequence[int | str] = (1,), blocks: Sequence[int | str] = (1,), more: str = "") -> str:
    (gx, gy, gz), (sx, sy, sz) = sizes(blocks), sizes(threads)
    return f"""gpu.launch blocks(%bx, %by, %bz) in (%gx = {gx}, %gy = {gy}, %gz = {gz})
        threads(%tx, %ty, %tz) in (%sx = {sx}, %sy = {sy}, %sz = {sz}) {more} {{\n{body}\ngpu.terminator\n}}\n"""


def launch_func(kernel: str, arguments: str, threads: Sequence[int | str], blocks: Sequence[int | str] = (1,)) -> str:
    grid, block = ", ".join(sizes(blocks)), ", ".join(sizes(threads))
    return f"@kernels::@{kernel} blocks in ({grid}) threads in ({block}) args({arguments})\n"


class Program:
    """`@main`, with buffers that host and device share. In its text, `$a` is the type of the buffer `%a`."""

    # Whether each buffer starts one element into its allocation.
    is_misaligned = False

    def __init__(self, name: str, host: str = "", kernels: str = "", flags: Sequence[str] = ()) -> None:
        self.name, self.host, self.kernels, self.flags = name, host, kernels, list(flags)
        self.outer = ""
        self.buffers: dict[str, tuple[Type, Array]] = {}
        self.checks: list[Check] = []
        self.printed = ""
        self.may_refuse = False  # for what docs/supported.md rules out; wrong numbers still fail

    def buffer(
        self, name: str, ty: Type, values: ArrayLike, becomes: ArrayLike | None = None, ulps: int = 0
    ) -> Program:
        """Adds a buffer, which must end as `becomes`, or else unchanged."""
        self.buffers[name] = (ty, ty.encode(values))
        expected = np.asarray(values if becomes is None else becomes)
        self.checks.append(Check(name, name, None, ty, expected, np.ones(expected.shape, bool), ulps))
        return self

    def output(self, name: str, ty: Type, expected: ArrayLike, ulps: int = 0) -> Program:
        return self.buffer(name, ty, np.full(np.shape(expected), 77), expected, ulps)

    def allocation(self, name: str, size: int, element_size: int) -> str:
        # These take their buffers to be aligned, and say so.
        promises = re.search(
            r"alignment|nvgpu\.|nvvm\.|subgroup_mma|memref\.view", self.host + self.kernels + self.outer
        )
        if not self.is_misaligned or promises:
            return f"%{name} = gpu.alloc host_shared () : ${name}\n"
        room = f"memref<{size + element_size}xi8>"
        return f"""%{name}_room = gpu.alloc host_shared () : {room}
            %{name} = memref.view %{name}_room[%c{element_size}][] : {room} to ${name}\n"""

    def text(self) -> str:
        data, before, after = "", "", ""
        for name, (ty, bits) in self.buffers.items():
            raw = bits.astype(ty.storage).tobytes()
            data += f'memref.global "private" constant @{name}_data : ${name} = dense<"0x{raw.hex()}">\n'
            before += self.allocation(name, len(raw), np.dtype(ty.storage).itemsize)
            before += f"""%{name}_data = memref.get_global @{name}_data : ${name}
                memref.copy %{name}_data, %{name} : ${name} to ${name}\n"""
            after += f"""%{name}_at = memref.extract_aligned_pointer_as_index %{name} : ${name} -> index
                %{name}_written = func.call @write(%i1, %{name}_at, %c{len(raw)}) : (i32, index, index) -> index\n"""
        module = f"gpu.module @kernels {{\n{self.kernels}\n}}" if self.kernels else ""
        text = f"""module attributes {{gpu.container_module}} {{\n{data}{self.outer}\n{module}
            func.func private @write(i32, index, index) -> index
            func.func @main() {{\n{with_constants(before + self.host + chr(10) + after)}return\n}}\n}}\n"""
        types = {name: shaped("memref", bits.shape, ty) for name, (ty, bits) in self.buffers.items()}
        return re.sub(r"\$(\w+)", lambda name: types[name[1]], re.sub(r"(?m)^ +", "", text))

    def complaints(self, output: bytes) -> list[str]:
        if not self.buffers:
            return [] if output == self.printed.encode() else [f"printed {output!r}, not {self.printed!r}"]
        found, offset = {}, 0
        if len(output) != sum(bits.astype(ty.storage).nbytes for ty, bits in self.buffers.values()):
            return [f"wrote {len(output)} bytes, which is not the size of its buffers"]
        for name, (ty, bits) in self.buffers.items():
            found[name] = np.frombuffer(output, ty.storage, bits.size, offset).reshape(bits.shape)
            offset += found[name].nbytes
        return [complaint for check in self.checks if (complaint := check.complaint(found))]


class Lanes(Program):
    """One kernel in which each thread reads values, computes, and writes results. Arrays have a row per thread."""

    def __init__(self, name: str, block: Sizes, known_block: bool = False, flags: Sequence[str] = ()) -> None:
        super().__init__(name, flags=flags)
        self.block, self.known_block, self.threads = block, known_block, math.prod(block)
        self.active: Array = np.ones(self.threads, bool)
        self.inputs: list[Array] = [np.zeros(self.threads, np.uint64)]
        self.lines: list[str] = []
        self.variables = ""  # the globals of the kernel's module

    def value(self, text: str, results: int = 1) -> str:
        name = f"%v{len(self.lines)}"
        self.lines.append(f"{name}{f':{results}' if results > 1 else ''} = {text}")
        return name

    def read(self, ty: Type, values: Array) -> str:
        """Each thread's scalar or vector, hidden from the optimizer."""
        if values.ndim > 1:
            parts = ", ".join(self.read(ty, column) for column in values.reshape(self.threads, -1).T)
            return self.value(f"vector.from_elements {parts} : {value_type(values.shape[1:], ty)}")
        word = self.value(f"memref.load %in[%c{len(self.inputs)}, %thread] : $in")
        self.inputs.append(ty.encode(values))
        word = self.value(f"arith.trunci {word} : i64 to i{ty.bits}") if ty.bits < 64 else word
        return self.value(f"arith.bitcast {word} : i{ty.bits} to {ty}") if ty.fraction else word

    def write(self, label: str, value: str, ty: Type, expected: Any, defined: ArrayLike = True, **slack: Any) -> None:
        defined = np.broadcast_to(np.asarray(defined, bool).T, expected.T.shape).T
        if expected.ndim > 1:
            for at in np.ndindex(expected.shape[1:]):
                part = self.value(f"vector.extract {value}{list(at)} : {ty} from {value_type(expected.shape[1:], ty)}")
                self.write(f"{label}{list(at)}", part, ty, expected[:, *at], defined[:, *at], **slack)
            return
        word = self.value(f"arith.bitcast {value} : {ty} to i{ty.bits}") if ty.fraction else value
        word = self.value(f"arith.extui {word} : i{ty.bits} to i64") if ty.bits < 64 else word
        self.lines.append(f"memref.store {word}, %out[%c{len(self.checks)}, %thread] : $out")
        self.checks.append(Check(label, "out", len(self.checks), ty, expected, defined & self.active, **slack))

    @contextmanager
    def only(self, threads: Array) -> Iterator[None]:
        """What is added inside runs on these threads alone."""
        self.lines.append(f"scf.if {self.read(I1, threads.astype(int))} {{")
        outer, self.active = self.active, self.active & threads
        yield
        self.lines.append("}")
        self.active = outer

    def text(self) -> str:
        x, y, z = self.block
        self.buffers["in"] = (I64, np.array(self.inputs))
        self.buffers["out"] = (I64, np.zeros((len(self.checks), self.threads), np.uint64))
        body = f"""%x = gpu.thread_id x\n%y = gpu.thread_id y\n%z = gpu.thread_id z
            %thread = affine.apply affine_map<(x, y, z) -> (x + {x} * y + {x * y} * z)>(%x, %y, %z)\n"""
        known = f"attributes {{known_block_size = array<i32: {x}, {y}, {z}>}}" if self.known_block else ""
        body = with_constants(body + "\n".join(self.lines))
        self.kernels = (
            f"{self.variables}gpu.func @lanes(%in: $in, %out: $out) kernel {known} {{\n{body}\ngpu.return\n}}"
        )
        self.host = "gpu.launch_func " + launch_func("lanes", "%in : $in, %out : $out", self.block)
        return super().text()


WORKGROUP, PRIVATE = "#gpu.address_space<workgroup>", "#gpu.address_space<private>"


@dataclass(frozen=True)
class Chip:
    name: str
    lanes: int
    # Whether only its lowering is run, on the CPU device, which has no matrix cores and none of the vendors' dialects.
    is_on_cpu: bool = False

    @property
    def is_amd(self) -> bool:
        return self.name.startswith("gfx")


Family = Callable[[Generator, Chip], Iterator[Program]]
FAMILIES: list[Family] = []


def family(function: Family) -> Family:
    """Registers a function that makes programs for a chip from random numbers."""
    FAMILIES.append(function)
    return function
