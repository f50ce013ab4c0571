"""Compiles MLIR with GPU kernels to AMD and NVIDIA objects, and runs them on a GPU, a simulator or the CPU.

    output = gpu_opt.compile(text, targets=["gfx942", "sm_90a"])
    gpu_opt.Device("sim:gfx942").compile(text)["saxpy"].launch(grid, block, 2.0, x, y)

Every failure is a `gpu_opt.Error`.
"""

import atexit

from gpu_opt import _native
from gpu_opt._native import Function, TensorMap

__version__ = _native.VERSION
__all__ = [
    "Buffer",
    "Device",
    "Diagnostic",
    "Error",
    "Function",
    "Kernel",
    "KernelInfo",
    "KernelTable",
    "Location",
    "Module",
    "Note",
    "Object",
    "Options",
    "Output",
    "TensorMap",
    "compile",
    "compile_many",
    "jax_function",
    "torch_op",
]

atexit.register(_native.wait_for_compiles)

# Type checkers take any name spelled so for true, and importing `typing` would slow the commands' start.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from gpu_opt._buffer import Buffer
    from gpu_opt._compile import compile
    from gpu_opt._device import Device
    from gpu_opt._diagnostics import Diagnostic, Error, Location, Note
    from gpu_opt._jax import jax_function
    from gpu_opt._kernel import Kernel
    from gpu_opt._keywords import Options
    from gpu_opt._module import Module
    from gpu_opt._output import KernelInfo, KernelTable, Object, Output
    from gpu_opt._sweep import compile_many
    from gpu_opt._torch import torch_op
else:
    # Each is imported at its first use. The commands need none, and some need numpy or tqdm.
    _HOMES = {
        "Buffer": "_buffer",
        "Device": "_device",
        "Diagnostic": "_diagnostics",
        "Error": "_diagnostics",
        "Kernel": "_kernel",
        "KernelInfo": "_output",
        "KernelTable": "_output",
        "Location": "_diagnostics",
        "Module": "_module",
        "Note": "_diagnostics",
        "Object": "_output",
        "Options": "_keywords",
        "Output": "_output",
        "compile": "_compile",
        "compile_many": "_sweep",
        "jax_function": "_jax",
        "torch_op": "_torch",
    }

    def __getattr__(name):
        import importlib

        if name not in _HOMES:
            raise AttributeError(f"module 'gpu_opt' has no attribute {name!r}")
        globals()[name] = getattr(importlib.import_module(f"gpu_opt.{_HOMES[name]}"), name)
        return globals()[name]

    def __dir__():
        return [*__all__, "__version__"]
