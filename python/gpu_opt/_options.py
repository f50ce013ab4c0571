"""Keyword options. They become the command's flags, and the command's own parser reads those."""

import functools
import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Literal, TypeAlias, TypedDict

from gpu_opt import _native
from gpu_opt._diagnostics import usage

Path: TypeAlias = str | os.PathLike[str]


class Options(TypedDict, total=False):
    """The keywords that compiling takes. Each is the command's flag of that name, and `None` leaves it out.

    `targets` is `--target`, `opt_level` is also called `O`, and `line_tables` also `g`. `passes` are those that the
    command takes as flags, as in `["canonicalize", "affine-loop-tile=tile-size=8"]`.
    """

    targets: str | Sequence[str] | None
    target: str | Sequence[str] | None
    format: Literal["llvm", "isa", "bin", "fatbin"] | None
    opt_level: int | None
    O: int | None  # noqa: E741
    line_tables: bool | None
    g: bool | None
    passes: str | Sequence[str] | None
    pass_pipeline: str | None
    llvm_passes: str | None
    jobs: int | None
    link: Path | Sequence[Path] | None
    code_object_version: int | None
    device_libs: str | Sequence[str] | None
    rocm_path: Path | None
    cuda_path: Path | None
    cache: Path | None
    cache_size: int | str | None
    bare_pointers: bool | None
    index_bitwidth: int | None
    subgroup_size: int | None
    fp_contract: Literal["off", "fast"] | None
    fast_math: bool | None
    allow_tf32: bool | None
    assume: str | Sequence[str] | None
    max_registers: int | None
    waves_per_eu: int | None
    preload_arguments: bool | None
    save_temps: Path | None
    deny_warnings: bool | None
    allow_unregistered_dialect: bool | None
    mlir_print_op_generic: bool | None
    mlir_print_debuginfo: bool | None
    mlir_print_local_scope: bool | None


_FLAGS = {"targets": "--target", "opt_level": "-O", "O": "-O", "line_tables": "-g", "g": "-g"}
_SWITCHES = {name for name, kind in Options.__annotations__.items() if kind == bool | None}
_VARIABLES = {"cache": "GPU_OPT_CACHE", "cache_size": "GPU_OPT_CACHE_SIZE"}


def _words(value: object) -> list[str]:
    is_one = isinstance(value, str | bytes) or not isinstance(value, Iterable)
    values = [value] if is_one else list(value)  # type: ignore[call-overload]
    return [os.fsdecode(it) if isinstance(it, bytes | os.PathLike) else str(it) for it in values]


def _flags_of(name: str, value: object) -> list[str]:
    flag = _FLAGS.get(name, "--" + name.replace("_", "-"))
    if name in _SWITCHES:
        if value not in (True, False):
            raise usage(f"`{name}` is True or False, and not {value!r}")
        return [flag] if value else []
    if isinstance(value, bool):
        raise usage(f"`{name}` takes a value, and cannot be {value}")
    if name == "passes":
        return [f"--pass={word.removeprefix('--')}" for word in _words(value)]
    if name == "device_libs":
        return [f"{flag}={','.join(_words(value)) or 'none'}"]
    return [f"{flag}={word}" for word in _words(value)]


def flags_of(options: Mapping[str, object]) -> tuple[str, ...]:
    """The flags for `options`, with the cache that the environment names."""
    for name in options:
        if name not in Options.__annotations__:
            import difflib

            nearest = difflib.get_close_matches(name, Options.__annotations__, 1)
            advice = f"did you mean `{nearest[0]}`?" if nearest else "`help(gpu_opt.Options)` lists them"
            raise usage(f"there is no option `{name}`", advice)
    given: dict[str, object] = {name: os.environ.get(variable) for name, variable in _VARIABLES.items()}
    given.update((name, value) for name, value in options.items() if value is not None)
    return tuple(flag for name, value in given.items() if value is not None for flag in _flags_of(name, value))


@functools.lru_cache(maxsize=256)
def settings_of(flags: tuple[str, ...]) -> _native.Settings:
    """They are kept so that a cache which has failed is left alone for a while."""
    return _native.Settings(flags)
