"""Compiles MLIR with GPU kernels to AMD and NVIDIA objects, and runs them on a GPU, a simulator or the CPU.

    output = gpu_opt.compile(text, targets=["gfx942", "sm_90a"])
    gpu_opt.Device("sim:gfx942").compile(text)["saxpy"].launch(grid, block, 2.0, x, y)

Every failure is a `gpu_opt.Error`.
"""

import atexit
import importlib
from typing import TYPE_CHECKING

from gpu_opt import _native
from gpu_opt._compile import compile
from gpu_opt._diagnostics import Diagnostic, Error, Location, Note
from gpu_opt._keywords import Options
from gpu_opt._native import Function, TensorMap
from gpu_opt._output import KernelInfo, KernelTable, Object, Output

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

if TYPE_CHECKING:
    from gpu_opt._buffer import Buffer
    from gpu_opt._device import Device
    from gpu_opt._jax import jax_function
    from gpu_opt._kernel import Kernel
    from gpu_opt._module import Module
    from gpu_opt._sweep import compile_many
    from gpu_opt._torch import torch_op
else:
    # These need numpy or tqdm, which take longer to import than all the rest.
    _HOMES = {
        "Buffer": "_buffer",
        "Device": "_device",
        "Kernel": "_kernel",
        "Module": "_module",
        "compile_many": "_sweep",
        "jax_function": "_jax",
        "torch_op": "_torch",
    }

    def __getattr__(name):
        if name not in _HOMES:
            raise AttributeError(f"module 'gpu_opt' has no attribute {name!r}")
        return getattr(importlib.import_module(f"gpu_opt.{_HOMES[name]}"), name)

    def __dir__():
        return [*__all__, "__version__"]
