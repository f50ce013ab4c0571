"""numpy's dtypes, from the names that the runtime has for them."""

import importlib.util
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray


def dtype_named(name: str, size: int) -> np.dtype[Any]:
    """Without ml_dtypes, a type that numpy lacks is the unsigned integer that holds its bits."""
    if name.startswith("void"):
        return np.dtype(f"V{size}")
    if name in np.sctypeDict:
        return np.dtype(name)
    if importlib.util.find_spec("ml_dtypes") is None:
        return np.dtype(f"u{size}")
    found: np.dtype[Any] = np.dtype(getattr(importlib.import_module("ml_dtypes"), name, f"u{size}"))
    return found


def empty(shape: Sequence[int], name: str, size: int) -> NDArray[Any]:
    return np.empty(shape, dtype_named(name, size))
