"""Maxima and minima in both modes for NaNs, and the other reductions."""

import numpy as np

from conformance.tosa.cases import EDGE_FLOATS, Case, Cases, edge_integers, pairs

ALONG_ROWS = "axis = 1 : i32"
MODES = {"PROPAGATE": (np.maximum, np.minimum), "IGNORE": (np.fmax, np.fmin)}


def float_extremes() -> Cases:
    """The specification leaves the order of the two zeros open."""
    x, y = pairs(EDGE_FLOATS)
    rows = np.stack([x, y], 1)
    for name, (maximum, minimum) in MODES.items():
        mode = f"nan_mode = {name}"
        yield Case("maximum", [x, y], maximum(x, y), mode, 0)
        yield Case("minimum", [x, y], minimum(x, y), mode, 0)
        yield Case("clamp", [x], minimum(maximum(x, -1), 2), f"{mode}, min_val = -1.0 : f32, max_val = 2.0 : f32", 0)
        infinities = "min_val = 0xFF800000 : f32, max_val = 0x7F800000 : f32"
        yield Case("clamp", [x], maximum(x, -np.inf), f"{mode}, {infinities}", 0)
        for typed in (rows, rows.astype("f2")):
            yield Case("reduce_max", [typed], maximum.reduce(typed, 1, keepdims=True), f"{mode}, {ALONG_ROWS}", 0)
            yield Case("reduce_min", [typed], minimum.reduce(typed, 1, keepdims=True), f"{mode}, {ALONG_ROWS}", 0)

        greatest = maximum(x, y)
        is_first = (x == greatest) | np.isnan(x) & np.isnan(greatest)
        yield Case("argmax", [rows], (~is_first).astype("i4"), f"{mode}, {ALONG_ROWS}")

        window = "kernel = array<i64: 1, 2>, stride = array<i64: 1, 1>, pad = array<i64: 0, 0, 1, 1>"
        pooled = np.stack([x, greatest, y], 1).reshape(1, -1, 3, 1)
        yield Case("max_pool2d", [rows.reshape(1, -1, 2, 1)], pooled, f"{mode}, {window}", 0)


def reductions() -> Cases:
    for dtype in ("i1", "i4"):
        rows = np.stack(pairs(edge_integers(dtype)), 1)
        yield Case("reduce_max", [rows], rows.max(1, keepdims=True), ALONG_ROWS)
        yield Case("reduce_min", [rows], rows.min(1, keepdims=True), ALONG_ROWS)
        yield Case("argmax", [rows], rows.argmax(1).astype("i4"), ALONG_ROWS)
    rows = np.stack(pairs(EDGE_FLOATS), 1)
    yield Case("reduce_sum", [rows], rows.sum(1, keepdims=True), ALONG_ROWS, 0)
    yield Case("reduce_product", [rows], rows.prod(1, keepdims=True), ALONG_ROWS)
    rows = np.stack(pairs(np.array([False, True])), 1)
    yield Case("reduce_all", [rows], np.asarray(rows.all(1, keepdims=True)), ALONG_ROWS)
    yield Case("reduce_any", [rows], np.asarray(rows.any(1, keepdims=True)), ALONG_ROWS)


FAMILIES = [float_extremes, reductions]
