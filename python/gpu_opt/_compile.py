"""Compiles one source."""

import json
from typing import Unpack

from gpu_opt import _native, _sources
from gpu_opt._diagnostics import diagnostics_of
from gpu_opt._keywords import Options
from gpu_opt._options import flags_of, settings_of
from gpu_opt._output import Object, Output, kernels_of


def compile(source: _sources.Source, **options: Unpack[Options]) -> Output:
    """Compiles each `gpu.module` and `gpu.launch` for `targets`, or for the targets that are attached to it.

    `source` is MLIR as text or bytecode, a `Path`, or a module of MLIR's Python bindings. The options are the command's
    flags, as in `compile(text, targets=["gfx942", "sm_90a"], fp_contract="fast")`; see `Options`.
    """
    return compile_input(_sources.read(source), settings_of(flags_of(options)))


def compile_input(
    source: _sources.Input, settings: _native.Settings, cancellation: _native.Cancellation | None = None
) -> Output:
    mlir, contents, rest = settings.compile(*source, cancellation)
    described = json.loads(rest)
    objects = [
        Object(it["module"], it["target"], it["format"], own, kernels_of(it))
        for it, own in zip(described["objects"], contents, strict=True)
    ]
    return Output(objects, mlir, diagnostics_of(described["warnings"]), described["cache_hits"])
