"""What can be compiled, brought to a name and bytes."""

import os
from typing import Any, NamedTuple, Protocol, TypeAlias

from gpu_opt import _native
from gpu_opt._diagnostics import Error, problem, usage


class MlirModule(Protocol):
    """A module or an operation of MLIR's Python bindings, from any build of them."""

    @property
    def operation(self) -> Any: ...


Source: TypeAlias = str | bytes | bytearray | memoryview | os.PathLike[str] | MlirModule


class Input(NamedTuple):
    """A source as it goes to the compiler. The name is for messages."""

    name: str
    contents: bytes


def _encode(text: str) -> bytes:
    return text.encode(errors="surrogatepass")


def _read_file(path: os.PathLike[str]) -> Input:
    name, limit = os.fsencode(path).decode(errors="replace"), _native.MAX_INPUT_SIZE
    try:
        with open(path, "rb") as file:
            # A pipe or a device has no size, so the read is bounded too.
            if os.fstat(file.fileno()).st_size <= limit and len(contents := file.read(limit + 1)) <= limit:
                return Input(name, contents)
            why = f"it is past the limit of {limit >> 30} GiB"
    except OSError as error:
        why = error.strerror or str(error)
    raise Error([problem("io", f"cannot read `{name}`: {why}")])


def read(source: Source) -> Input:
    if isinstance(source, str):
        return Input("<string>", _encode(source))
    if isinstance(source, bytes | bytearray | memoryview):
        return Input("<bytes>", bytes(source))
    if isinstance(source, os.PathLike):
        return _read_file(source)
    operation = getattr(source, "operation", None)
    if operation is not None and hasattr(operation, "get_asm"):
        return Input("<module>", _encode(operation.get_asm(enable_debug_info=True)))
    # Other front ends' modules print as MLIR.
    if type(source).__str__ is not object.__str__:
        return Input("<module>", _encode(str(source)))
    raise usage(f"a source is MLIR as text or bytes, a `Path` or an MLIR module, and not `{type(source).__name__}`")
