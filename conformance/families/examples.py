"""The whole kernels of `examples/kernels`, against numpy."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.random import Generator

from conformance.numbers import BF16, F16, F32, I8, I16, I32, Sizes
from conformance.programs import Chip, Program, family, launch_func

FOLDER = Path(__file__).resolve().parents[2] / "examples/kernels"


class Example(Program):
    """Launches the kernel of a file on all the buffers, in order."""

    def __init__(self, name: str, grid: Sizes, block: Sizes) -> None:
        super().__init__(name)
        self.file, self.grid, self.block = FOLDER / f"{name}.mlir", grid, block

    def text(self) -> str:
        aliases, module = self.file.read_text().split("gpu.module @kernels {")
        self.kernels, arguments = module.rstrip().removesuffix("}"), ", ".join(f"%{it} : ${it}" for it in self.buffers)
        self.host = "gpu.launch_func " + launch_func(self.name, arguments, self.block, self.grid)
        return aliases + super().text()


@family
def examples(rng: Generator, chip: Chip) -> Iterator[Program]:
    if not chip.is_on_cpu and not chip.name.startswith("gfx10"):
        a, b = rng.integers(-4, 5, (2, 128, 128))
        p = (
            Example("gemm", (4, 4, 1), (chip.lanes, 2, 2))
            .buffer("a", F16, a)
            .buffer("b", F16, b)
            .output("c", F32, a @ b)
        )
        p.checks[-1].zeros_alike = True
        yield p

    (q, k), v = F16.round(rng.normal(size=(2, 128, 16))), F16.round(rng.uniform(1, 2, (128, 16)))
    weights = np.exp(q @ k.T / 4)
    p = Example("attention", (2, 1, 1), (64, 1, 1)).buffer("q", F16, q).buffer("k", F16, k).buffer("v", F16, v)
    yield p.output("out", F16, weights @ v / weights.sum(axis=1, keepdims=True), ulps=1)

    x, gains = BF16.round(rng.normal(size=(8, 1024))), BF16.round(rng.uniform(0.5, 2, 1024))
    p = Example("rms_norm", (8, 1, 1), (256, 1, 1)).buffer("x", BF16, x).buffer("gains", BF16, gains)
    yield p.output("out", BF16, x * gains / np.sqrt((x * x).mean(axis=1, keepdims=True) + 1e-6), ulps=1)

    codes, exponents = rng.integers(0, 16, (512, 8)), rng.integers(110, 140, 128)
    values = np.array([0, 0.5, 1, 1.5, 2, 3, 4, 6])[codes % 8] * (-1.0) ** (codes // 8)
    p = Example("dequantize", (4, 1, 1), (128, 1, 1)).buffer("words", I32, (codes << 4 * np.arange(8)).sum(axis=1))
    yield p.buffer("scales", I8, exponents).output("out", BF16, values * 2.0 ** np.repeat(exponents - 127, 4)[:, None])

    x = rng.integers(-99, 99, (4, 256))
    yield Example("scan", (4, 1, 1), (256, 1, 1)).buffer("rows", I32, x, x.cumsum(axis=1))

    keys = rng.integers(0, 1 << 16, (2, 256))
    yield Example("radix_sort", (2, 1, 1), (256, 1, 1)).buffer("rows", I16, keys, np.sort(keys))
