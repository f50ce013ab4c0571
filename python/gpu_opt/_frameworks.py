"""What the native module and the wrappers for torch and JAX need to know of other libraries, without importing any."""

import json
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

from gpu_opt import _native
from gpu_opt._diagnostics import usage

Callee: TypeAlias = _native.Kernel | _native.Function
# A launch's size, or a function that makes one of the call's arguments.
Size: TypeAlias = int | Sequence[int] | Callable[..., int | Sequence[int]] | None
# It takes the call's arguments, and gives a shape for each result.
Shapes: TypeAlias = Callable[..., Sequence[Sequence[int]]] | None


def is_torch(kind: type) -> bool:
    return "torch" in sys.modules and issubclass(kind, sys.modules["torch"].Tensor)


def current_stream(tensor: Any) -> tuple[int | None, bool]:
    """The stream on which the library of `tensor` is working, if that is known, and whether the library is torch."""
    if is_torch(type(tensor)) and tensor.is_cuda:
        return sys.modules["torch"].cuda.current_stream(tensor.device).cuda_stream, True
    if "cupy" in sys.modules and isinstance(tensor, sys.modules["cupy"].ndarray):
        return sys.modules["cupy"].cuda.get_current_stream(tensor.device.id).ptr, False
    return None, False


@dataclass(frozen=True)
class Parameter:
    """One parameter or result. `kind` is `array`, `int`, `float`, `bool` or `other`."""

    text: str
    kind: str
    dtype: str | None
    shape: list[int | None] | None
    is_read_only: bool

    @property
    def is_written(self) -> bool:
        return self.kind == "array" and not self.is_read_only


class Wrapped:
    """A kernel with the sizes of its launches, or a host function."""

    def __init__(self, callee: Callee, result_shapes: Shapes, **sizes: Size) -> None:
        if not isinstance(callee, _native.Kernel | _native.Function):
            raise usage(f"this takes a kernel or a host function, and not `{type(callee).__name__}`")
        self.callee = callee
        self._sizes = {name: size for name, size in sizes.items() if size is not None}
        self._result_shapes = result_shapes
        if isinstance(callee, _native.Kernel) and not {"grid", "block"} <= set(self._sizes):
            raise usage("a kernel needs `grid` and `block`", "each may be a function of the arguments")
        if isinstance(callee, _native.Function) and self._sizes:
            raise usage("a host function sizes its own launches", "leave out " + " and ".join(self._sizes))
        parameters, results = json.loads(callee._describe())
        self.parameters = [Parameter(**described) for described in parameters]
        self.results = [Parameter(**described) for described in results]
        for result in self.results:
            if result.dtype is None:
                raise usage(f"a framework has no tensor for a result of type `{result.text}`")

    def sizes_for(self, arguments: Sequence[Any]) -> dict[str, Any]:
        return {name: size(*arguments) if callable(size) else size for name, size in self._sizes.items()}

    def shapes_for(self, arguments: Sequence[Any], unknown_size: Callable[[], Any] | None = None) -> list[list[Any]]:
        """Each result's shape. `unknown_size` gives a size that only the call will decide, if there is one."""
        if self._result_shapes is not None:
            given = [list(shape) for shape in self._result_shapes(*arguments)]
            if len(given) != len(self.results):
                raise usage(f"`result_shapes` gives {len(given)} shapes, and there are {len(self.results)} results")
            return given
        shapes = []
        for result in self.results:
            if result.shape is None or None in result.shape and unknown_size is None:
                raise usage(f"the shape of a `{result.text}` is not known before the call", "pass `result_shapes`")
            shapes.append([unknown_size() if size is None and unknown_size else size for size in result.shape])
        return shapes
