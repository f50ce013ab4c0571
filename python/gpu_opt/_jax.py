"""A kernel or a host function as a function of JAX's arrays."""

import functools
import importlib
import secrets
from collections.abc import Callable
from typing import Any

import numpy as np

from gpu_opt import _native
from gpu_opt._diagnostics import usage
from gpu_opt._frameworks import Callee, Shapes, Size, Wrapped

# The other devices take JAX's arrays on the CPU.
_PLATFORMS = {"cuda": "CUDA", "hip": "ROCM"}


@functools.cache
def _target_on(platform: str) -> str:
    name = f"gpu_opt_{platform.lower()}"
    importlib.import_module("jax").ffi.register_ffi_target(name, _native.xla_handler(), platform=platform)
    return name


def jax_function(
    callee: Callee,
    *,
    grid: Size = None,
    block: Size = None,
    shared: Size = None,
    cluster: Size = None,
    result_shapes: Shapes = None,
) -> Callable[..., Any]:
    """`callee` as a function that `jax.jit` can trace. The options are those of `torch_op`.

    JAX's arrays never change. So the function returns a new array for each that `callee` may write, then its results.
    """
    jax = importlib.import_module("jax")
    wrapped = Wrapped(callee, result_shapes, grid=grid, block=block, shared=shared, cluster=cluster)
    target = _target_on(_PLATFORMS.get(callee._device.backend, "cpu"))
    numbers: dict[str, int] = {}

    def call(*arguments: Any) -> Any:
        if len(arguments) != len(wrapped.parameters):
            raise usage(f"`{callee!r}` takes {len(wrapped.parameters)} arguments, and was given {len(arguments)}")
        operands: list[Any] = []
        outputs: list[Any] = []
        aliases: dict[int, int] = {}
        described: list[tuple[Any, Any]] = []
        for parameter, value in zip(wrapped.parameters, arguments, strict=True):
            if parameter.kind != "array" and not isinstance(value, jax.Array):
                described.append((None, value))
                continue
            operand = jax.numpy.asarray(value)
            described.append(((operand.shape, operand.dtype.name), None))
            if parameter.is_written:
                aliases[len(operands)] = len(outputs)
                outputs.append(jax.ShapeDtypeStruct(operand.shape, operand.dtype))
            operands.append(operand)
        dtypes = [str(result.dtype) for result in wrapped.results]
        results = list(zip(wrapped.shapes_for(arguments), dtypes, strict=True))
        for shape, dtype in results:
            if jax.dtypes.canonicalize_dtype(dtype).name != dtype:
                raise usage(f"JAX would cut a result of {dtype} to 32 bits", "turn on `jax_enable_x64`")
            outputs.append(jax.ShapeDtypeStruct(shape, dtype))

        sizes = wrapped.sizes_for(arguments)
        key = repr((sizes, described, results))
        if key not in numbers:
            # It is random so that JAX's cache on disk cannot confuse it with a call of another process.
            number = secrets.randbits(63)
            _native.xla_register(number, callee, sizes, tuple(described), results)
            numbers[key] = number
        options = {"input_output_aliases": aliases, "has_side_effect": not outputs, "vmap_method": "sequential"}
        returned = jax.ffi.ffi_call(target, outputs, **options)(*operands, call=np.int64(numbers[key]))
        return tuple(returned) if len(outputs) > 1 else returned[0] if outputs else None

    return call
