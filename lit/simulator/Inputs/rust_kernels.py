"""Runs the kernels of examples/rust-kernels against numpy: rust_kernels.py CHIP OBJECT."""

import sys

import numpy as np
from launching import launch

chip, file = sys.argv[1:]
x, rows = np.linspace(-2, 2, 100, dtype="f4"), np.linspace(0, 50, 70 * 5).reshape(70, 5)
shape = {"grid": 2, "block": 64}
_, out = launch(file, chip, "f32:3", x, "u64:100", 0 * x, "u64:100", flags=["--kernel=wave"], **shape)
np.testing.assert_allclose(out, 3 * np.sin(x) + np.exp(x), atol=1e-5)
_, out = launch(file, chip, rows, "u32:70", "u16:5", np.zeros(70), flags=["--kernel=norms"], **shape)
np.testing.assert_allclose(out, np.linalg.norm(np.cos(rows), axis=1), rtol=1e-14)
print("both are right", flush=True)
launch(file, chip, "f32:3", x, "u64:100", 0 * x, "u64:99", flags=["--kernel=wave"], **shape)
