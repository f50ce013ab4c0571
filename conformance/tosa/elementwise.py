"""The operations that take each element alone."""

import math
from collections.abc import Callable

import numpy as np

from conformance.tosa.cases import EDGE_FLOATS, Array, Case, Cases, Constant, edge_integers, element_of, pairs

NO_SHIFT = Constant([0], "i1")
COMPARISONS = {"equal": np.equal, "greater": np.greater, "greater_equal": np.greater_equal}


def float_functions() -> Cases:
    x = EDGE_FLOATS
    for name, exact in {"abs": np.abs, "ceil": np.ceil, "floor": np.floor}.items():
        yield Case(name, [x], exact(x))
    functions: dict[str, Callable[[Array], Array]] = {
        "exp": np.exp,
        "log": np.log,
        "tanh": np.tanh,
        "sin": np.sin,
        "cos": np.cos,
        "erf": np.vectorize(math.erf),
        "reciprocal": np.reciprocal,
        "rsqrt": lambda x: 1 / np.sqrt(x),
        "sigmoid": lambda x: 1 / (1 + np.exp(-x)),
    }
    for name, function in functions.items():
        yield Case(name, [x], function(x.astype("f8")).astype("f4"), tolerance=1e-5)
    yield Case("negate", [x, Constant([0], "f4"), Constant([0], "f4")], -x)


def float_arithmetic() -> Cases:
    x, y = pairs(EDGE_FLOATS)
    yield Case("pow", [x, y], np.power(x, y), tolerance=1e-5)
    for name, compare in COMPARISONS.items():
        yield Case(name, [x, y], compare(x, y))
    for name, function in {"add": np.add, "sub": np.subtract, "mul": np.multiply}.items():
        shift = [NO_SHIFT] if name == "mul" else []
        yield Case(name, [x, y, *shift], function(x, y))
        for number in (0.0, -0.0, 1.0):
            same = np.full_like(x, number)
            yield Case(name, [x, Constant(same), *shift], function(x, same))
            yield Case(name, [Constant(same), x, *shift], function(same, x))


def integer_arithmetic() -> Cases:
    for dtype in ("i1", "i2", "i4"):
        x, y = pairs(edge_integers(dtype))
        yield Case("bitwise_not", [x], ~x)
        for name in ("bitwise_and", "bitwise_or", "bitwise_xor"):
            yield Case(name, [x, y], getattr(np, name)(x, y))

        bits = 8 * x.itemsize
        wide = x.astype("i8")
        by = (y % bits).astype(dtype)
        last_out = np.where(by > 0, (wide >> np.maximum(by - 1, 0)) & 1, 0)
        yield Case("logical_left_shift", [x, by], (wide << by).astype(dtype))
        yield Case("logical_right_shift", [x, by], (wide % 2**bits >> by).astype(dtype))
        yield Case("arithmetic_right_shift", [x, by], x >> by, "round = false")
        yield Case("arithmetic_right_shift", [x, by], ((wide >> by) + last_out).astype(dtype), "round = true")

    x, y = pairs(edge_integers("i1"))
    yield Case("mul", [x, y, NO_SHIFT], x.astype("i4") * y)
    yield Case("mul", [Constant([-128], "i1"), Constant([3], "i1"), NO_SHIFT], np.array([-384], "i4"))
    negated = np.clip(-(x.astype("i4") - 5) - 9, -128, 127).astype("i1")
    yield Case("negate", [x, Constant([5], "i1"), Constant([-9], "i1")], negated)

    x, y = x.astype("i4"), y.astype("i4")
    yield Case("mul", [x, y, Constant([3], "i1")], (x * y + 4) >> 3)
    yield Case("intdiv", [x, y | 1], np.trunc(x / (y | 1)).astype("i4"))
    yield Case("clz", [x], np.array([32 - (int(value) % 2**32).bit_length() for value in x], "i4"))
    for name, compare in COMPARISONS.items():
        yield Case(name, [x, y], compare(x, y))


def logic() -> Cases:
    x, y = pairs(np.array([False, True]))
    for name in ("logical_and", "logical_or", "logical_xor"):
        yield Case(name, [x, y], getattr(np, name)(x, y))
    yield Case("logical_not", [x], ~x)
    yield Case("select", [x, EDGE_FLOATS[:4], EDGE_FLOATS[4:8]], np.where(x, EDGE_FLOATS[:4], EDGE_FLOATS[4:8]))


def converted(values: Array, dtype: str) -> Array:
    """A float is rounded to the nearest integer that the type has. An integer is cut or extended."""
    if values.dtype.kind == "f" and np.dtype(dtype).kind in "iu":
        limits = np.iinfo(dtype)
        values = np.clip(np.rint(values.astype("f8")), limits.min, limits.max)
    return values.astype(dtype)


def casts() -> Cases:
    numbers = EDGE_FLOATS[~np.isnan(EDGE_FLOATS)]
    unsigned = np.array([0, 1, 127, 128, 255], "u1")
    for values in (np.array([False, True]), edge_integers("i1"), unsigned, edge_integers("i4"), numbers):
        # Only a constant whose elements are all the same is folded.
        last = values[-1:] if values.dtype.kind != "f" else np.array([300], "f4")
        for dtype in ("?", "i1", "u1", "i4", "f2", "f4"):
            if values.dtype != dtype:
                yield Case("cast", [values], converted(values, dtype))
                yield Case("cast", [Constant(last)], converted(last, dtype))
    for values in (edge_integers("i1"), unsigned):
        greatest = min(200, np.iinfo(values.dtype).max)
        bounds = f"min_val = 1 : {element_of(values)}, max_val = {greatest} : {element_of(values)}"
        yield Case("clamp", [values], np.clip(values, 1, greatest), bounds)


def tables() -> Cases:
    random = np.random.default_rng(0)
    table = random.integers(-128, 128, 256).astype("i1")
    yield Case("table", [np.arange(-128, 128).astype("i1"), table], table)

    table = random.integers(-16000, 16000, 513).astype("i2")
    x = edge_integers("i2")
    position = x.astype("i4") + 32768
    below, above = (table[(position >> 7) + step].astype("i4") for step in (0, 1))
    yield Case("table", [x, table], (below << 7) + (above - below) * (position & 127))


def rescales() -> Cases:
    x = np.random.default_rng(0).integers(-30000, 30000, 200)
    multiplier, shift, zero = 1518500250, 38, -11
    for mode, extra in (("SINGLE_ROUND", 0), ("DOUBLE_ROUND", np.where(x < 0, -(1 << 30), 1 << 30))):
        scaled = (x * multiplier + (1 << shift - 1) + extra) >> shift
        constants = [Constant([multiplier], "i4"), Constant([shift], "i1"), Constant([0], "i4"), Constant([zero], "i1")]
        signs = "input_unsigned = false, output_unsigned = false"
        attributes = f"{signs}, scale32 = true, per_channel = false, rounding_mode = {mode}"
        yield Case("rescale", [x.astype("i4"), *constants], np.clip(scaled + zero, -128, 127).astype("i1"), attributes)


FAMILIES = [float_functions, float_arithmetic, integer_arithmetic, logic, casts, tables, rescales]
