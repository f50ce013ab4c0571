"""Turns keyword options into the names and values of the library's table."""

import functools
import os
from collections.abc import Iterable, Mapping
from typing import TypeAlias

from gpu_opt import _native
from gpu_opt._diagnostics import usage

# Each option's name in the table, with one value. It is hashable, and pickles.
Flags: TypeAlias = tuple[tuple[str, str], ...]

# Keywords that read better than their flags do.
ALIASES = {"targets": "target", "opt_level": "O", "line_tables": "g"}
# What each option takes, by its keyword. The last few belong to the command, and not to the library.
KINDS = {name.replace("-", "_"): kind for name, kind, _ in _native.OPTIONS}
KINDS |= {alias: KINDS[name] for alias, name in ALIASES.items()}
KINDS |= {"passes": "Words", "pass_pipeline": "Text", "save_temps": "Path"}
KINDS |= {"print_ir_before": "Words", "print_ir_after": "Words"}


def _words(value: object) -> list[str]:
    values = list(value) if isinstance(value, Iterable) and not isinstance(value, str | bytes) else [value]
    return [os.fsdecode(word) if isinstance(word, bytes | os.PathLike) else str(word) for word in values]


def _values(keyword: str, value: object) -> list[str]:
    kind = KINDS[keyword]
    if kind == "Switch":
        if value not in (True, False):
            raise usage(f"`{keyword}` is True or False, and not {value!r}")
        return ["true" if value else "false"]
    if isinstance(value, bool):
        raise usage(f"`{keyword}` takes a value, and cannot be {value}")
    if keyword == "passes":
        return [word.removeprefix("--") for word in _words(value)]
    if kind == "List":
        return [",".join(_words(value)) or "none"]
    return _words(value)


def _check_keyword(keyword: str) -> None:
    if keyword not in KINDS:
        import difflib

        nearest = difflib.get_close_matches(keyword, KINDS, 1)
        advice = f"did you mean `{nearest[0]}`?" if nearest else "`gpu_opt.Options` lists them"
        raise usage(f"there is no option `{keyword}`", advice)


def flags_of(options: Mapping[str, object]) -> Flags:
    """`options`, and what the environment sets in place of those that are not given."""
    flags = []
    for name, _, variable in _native.OPTIONS:
        if variable and variable in os.environ and options.get(name.replace("-", "_")) is None:
            flags.append((name, os.environ[variable]))
    for keyword, value in options.items():
        _check_keyword(keyword)
        if value is not None:
            name = ALIASES.get(keyword, keyword).replace("_", "-")
            flags += [(name, text) for text in _values(keyword, value)]
    return tuple(flags)


@functools.lru_cache(maxsize=256)
def settings_of(flags: Flags) -> _native.Settings:
    """They are kept so that a cache which has failed is left alone for a while."""
    return _native.Settings(flags)
