"""A kernel or a host function as one of torch's operators."""

import importlib
from typing import Any

import numpy as np

from gpu_opt import _native
from gpu_opt._diagnostics import usage
from gpu_opt._frameworks import Callee, Shapes, Size, Wrapped

_SCHEMA_TYPES = {"array": "Tensor", "int": "SymInt", "float": "float", "bool": "bool"}


def _schema(wrapped: Wrapped) -> str:
    parameters = []
    for position, parameter in enumerate(wrapped.parameters):
        if parameter.kind not in _SCHEMA_TYPES:
            raise usage(f"a torch operator cannot take a `{parameter.text}`")
        mark = f"(a{position}!)" if parameter.is_written else ""
        parameters.append(f"{_SCHEMA_TYPES[parameter.kind]}{mark} argument{position}")
    results = "Tensor" if len(wrapped.results) == 1 else f"({', '.join('Tensor' for _ in wrapped.results)})"
    return f"({', '.join(parameters)}) -> {results}"


def _as_returned(results: list[Any]) -> Any:
    return tuple(results) if len(results) > 1 else results[0] if results else None


def torch_op(
    name: str,
    callee: Callee,
    *,
    grid: Size = None,
    block: Size = None,
    shared: Size = None,
    cluster: Size = None,
    result_shapes: Shapes = None,
) -> Any:
    """Registers `callee` as the custom operator `name`, such as `mine::saxpy`, which `torch.compile` can trace.

    A kernel needs `grid` and `block`. Each size may be a function of the call's arguments. So is `result_shapes`, which
    gives a shape for each result whose type leaves it open. The operator mutates the arrays that `callee` may write.
    """
    torch = importlib.import_module("torch")
    wrapped = Wrapped(callee, result_shapes, grid=grid, block=block, shared=shared, cluster=cluster)
    dtypes = [getattr(torch, str(result.dtype)) for result in wrapped.results]

    def device_of(arguments: tuple[Any, ...]) -> Any:
        return next((argument.device for argument in arguments if isinstance(argument, torch.Tensor)), "cpu")

    def as_tensor(result: Any, dtype: Any, device: Any) -> Any:
        if isinstance(result, np.ndarray):
            # torch takes none of ml_dtypes' types from numpy, so the elements cross as bytes.
            tensor = torch.empty(result.shape, dtype=dtype)
            tensor.view(-1).view(torch.uint8).numpy()[:] = result.reshape(-1).view(np.uint8)
            return tensor.to(device)
        return (
            result.contiguous()
            if isinstance(result, torch.Tensor)
            else torch.full((), result, dtype=dtype, device=device)
        )

    def run(*arguments: Any) -> Any:
        pairs = zip(wrapped.parameters, arguments, strict=True)
        given = [value.contiguous() if it.kind == "array" and it.is_read_only else value for it, value in pairs]
        if isinstance(callee, _native.Kernel):
            sizes = wrapped.sizes_for(arguments)
            return callee.launch(sizes.pop("grid"), sizes.pop("block"), *given, **sizes)
        returned = callee(*given)
        tensors: list[Any] = []
        for result, dtype in zip(returned if len(dtypes) > 1 else [returned], dtypes, strict=False):
            tensor = as_tensor(result, dtype, device_of(arguments))
            # An operator's results must not share memory.
            is_repeat = any(
                other.untyped_storage().data_ptr() == tensor.untyped_storage().data_ptr() for other in tensors
            )
            tensors.append(tensor.clone() if is_repeat else tensor)
        return _as_returned(tensors)

    def fake(*arguments: Any) -> Any:
        shapes = wrapped.shapes_for(arguments, lambda: torch.library.get_ctx().new_dynamic_size())
        device = device_of(arguments)
        return _as_returned(
            [torch.empty(shape, dtype=dtype, device=device) for shape, dtype in zip(shapes, dtypes, strict=True)]
        )

    mutated = [f"argument{position}" for position, parameter in enumerate(wrapped.parameters) if parameter.is_written]
    operator = torch.library.custom_op(name, run, mutates_args=mutated, schema=_schema(wrapped))
    operator.register_fake(fake)
    return operator
