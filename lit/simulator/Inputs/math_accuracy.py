"""Holds the vendors' math libraries, as we call them, against numpy's extended precision: math_accuracy.py CHIP...

Every half is tried, and a sample of singles and doubles over their whole range.
"""

import math
import sys

import numpy as np
from launching import launch, write

# The most units in the last place by which a result may differ from the rounded exact one, by the size of the float.
# For singles and doubles these are within what both vendors state.
BOUNDS = {2: 1, 4: 4, 8: 2}
UNARY = "sin cos tan sinh cosh tanh exp exp2 expm1 log log2 log10 log1p sqrt cbrt"
FUNCTIONS = {name: getattr(np, name) for name in UNARY.split()}
FUNCTIONS |= {f"a{name}": getattr(np, f"arc{name}") for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh")}
FUNCTIONS |= {"rsqrt": lambda x: 1 / np.sqrt(x), "erf": np.vectorize(math.erf), "atan2": np.arctan2, "powf": np.power}
BINARY = {"atan2", "powf"}
rng = np.random.default_rng(3)


def inputs_of(size):
    if size == 2:
        return np.arange(1 << 16, dtype="u2").view("f2")
    anywhere = rng.integers(0, 1 << 8 * size, 1024, f"u{size}").view(f"f{size}")
    return np.concatenate([anywhere, rng.normal(size=1024) * rng.choice([0.5, 3, 40], 1024)]).astype(f"f{size}")


def kernel(ty, count):
    lines = []
    for row, name in enumerate(FUNCTIONS):
        lines.append(f"%row{row} = arith.constant {row} : index")
        lines.append(f"%{name} = math.{name} {'%x, %y' if name in BINARY else '%x'} : {ty}")
        lines.append(f"memref.store %{name}, %out[%row{row}, %i] : memref<?x{count}x{ty}>")
    body = "\n".join(lines)
    return f"""gpu.module @kernels {{
      gpu.func @all(%xs: memref<{count}x{ty}>, %ys: memref<{count}x{ty}>, %out: memref<?x{count}x{ty}>) kernel {{
        %i = gpu.global_id x
        %x = memref.load %xs[%i] : memref<{count}x{ty}>
        %y = memref.load %ys[%i] : memref<{count}x{ty}>
        {body}
        gpu.return
      }}
    }}"""


def distances(got, expected):
    """In units in the last place."""
    size = got.itemsize
    steps = [np.where(np.signbit(it), -1, 1) * np.abs(it).view(f"u{size}").astype(object) for it in (got, expected)]
    return np.where(np.isnan(got) & np.isnan(expected), 0, np.abs(steps[0] - steps[1]))


np.seterr(all="ignore")
wrong = 0
for chip in sys.argv[1:]:
    for size, bound in BOUNDS.items():
        x = inputs_of(size)
        x = np.where(np.isnan(x), np.nan, x).astype(x.dtype)
        y, room = rng.permutation(x), np.zeros((len(FUNCTIONS), len(x)), x.dtype)
        source = write("math.mlir", kernel(f"f{8 * size}", len(x)))
        *_, results = launch(
            source, chip, x, y, room, grid=len(x) // 256, block=256, flags=["--sim-checks=waits,unwritten"]
        )
        for (name, function), got in zip(FUNCTIONS.items(), results, strict=True):
            arguments = [it.astype(np.longdouble) for it in (x, y)[: 1 + (name in BINARY)]]
            errors = distances(got, function(*arguments).astype(x.dtype))
            if errors.max() > bound:
                at = errors.argmax()
                print(
                    f"{chip}: {name} of the f{8 * size} {x[at]} (and {y[at]}) is {got[at]}, off by {errors[at]} units"
                )
                wrong += 1
        print(f"{chip}: compared {len(FUNCTIONS)} functions of f{8 * size}")
sys.exit(1 if wrong else 0)
