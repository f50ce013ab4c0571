"""Counts what products do on the simulator: products.py GPU_OPT [CHIP...]. Run it through `scripts/bench products`.

Each runs with the tile that a large problem would get, on a problem that is small enough to simulate.
"""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from models import Function, tensor

CHIPS = ["sm_80", "sm_90a", "sm_100a", "gfx942", "gfx1100", "gfx1201"]
NUMPY_TYPES = {"f16": "f2", "f32": "f4", "f64": "f8", "i8": "i1"}
SUMS = {"f16": "f32", "f32": "f32", "f64": "f64", "i8": "i32"}


def matmul(element: str, formula: str = "mk,kn->mn") -> Callable[[bool], str]:
    def text(is_large: bool) -> str:
        sizes = {"m": 4096, "n": 4096, "k": 4096} if is_large else {"m": 256, "n": 256, "k": 896}
        function = Function()
        left, right = (
            function.argument(tensor(*[sizes[axis] for axis in axes], element=element))
            for axes in formula[:5].split(",")
        )
        return function.text(
            function.product(formula, left, right, tensor(sizes["m"], sizes["n"], element=SUMS[element]))
        )

    return text


def convolution(is_large: bool) -> str:
    batch = 256 if is_large else 1
    function = Function()
    image = function.argument(tensor(batch, 18, 18, 64, element="f16"))
    weights = function.argument(tensor(3, 3, 64, 256, element="f16"))
    ty = tensor(batch, 16, 16, 256)
    zeros, _ = function.let(f"arith.constant dense<0.0> : {ty}", ty)
    operands = f"ins({image[0]}, {weights[0]} : {image[1]}, {weights[1]}) outs({zeros} : {ty})"
    return function.text(function.let(f"linalg.conv_2d_nhwc_hwcf {operands} -> {ty}", ty))


def attention(_: bool) -> str:
    function = Function()
    q, k, v = (function.argument(tensor(2, 512, 64, element="f16")) for _ in range(3))
    weights = function.softmax(function.product("hte,hse->hts", q, k, tensor(2, 512, 512)), 2)
    ty = tensor(2, 512, 512, element="f16")
    rounded = function.let(f"arith.truncf {weights[0]} : {weights[1]} to {ty}", ty)
    return function.text(function.product("hts,hse->hte", rounded, v, tensor(2, 512, 64)))


CASES = {
    "f16": matmul("f16"),
    "f16, B transposed": matmul("f16", "mk,nk->mn"),
    "i8": matmul("i8"),
    "f32": matmul("f32"),
    "f64": matmul("f64"),
    "3 x 3 convolution, f16": convolution,
    "attention, f16": attention,
}


def report_of(gpu_opt: str, chip: str, text: str, folder: Path) -> Any:
    (folder / "model.mlir").write_text(text)
    subprocess.run(
        [gpu_opt, "model.mlir", f"--target={chip}", "--report=report.json", "-o", os.devnull], cwd=folder, check=True
    )
    return json.loads((folder / "report.json").read_text())


def measure(gpu_opt: str, chip: str, case: Callable[[bool], str], folder: Path) -> str:
    [choice] = report_of(gpu_opt, chip, case(True), folder)["plans"][0]["launches"][0]["choices"]
    tile = choice.partition("tiles of ")[2].partition(",")[0]
    text = case(False)
    if " x " in tile:
        text = text.replace(" {\n", f" attributes {{gpu_opt.tile = array<i64: {tile.replace(' x', ',')}>}} {{\n", 1)
    occupancy = report_of(gpu_opt, chip, text, folder)["objects"][0]["kernels"][0]["occupancy"]

    arguments = []
    for number, parameter in enumerate(text.partition(") ->")[0].split("tensor<")[1:]):
        *sizes, element = parameter.partition(">")[0].split("x")
        arguments.append(folder / f"argument{number}.npy")
        np.save(arguments[-1], np.ones([int(size) for size in sizes], NUMPY_TYPES[element]))
    flags = [f"--device=sim:{chip}", "--sim-checks=none", "--stats=stats.json", "--out-dir=."]
    subprocess.run([gpu_opt, "run", "model.mlir", *flags, *map(str, arguments)], cwd=folder, check=True)
    [kernel] = json.loads((folder / "stats.json").read_text())["kernels"]
    data = sum(np.load(path).nbytes for path in [*arguments, folder / "result0.npy"])
    figures = [
        tile,
        f"{kernel['classes'].get('matrix', 0) / kernel['instructions']:.0%}",
        f"{32 * kernel['transactions'] / data:.1f}",
        str(kernel["bank_conflicts"]),
        f"{occupancy['waves']}/{occupancy['max_waves']}",
    ]
    return " | ".join(figures)


if __name__ == "__main__":
    print("| Product | Chip | Tile | Matrix instructions | Traffic | Bank conflicts | Occupancy |\n" + "|---" * 7 + "|")
    with tempfile.TemporaryDirectory() as scratch:
        for name, case in CASES.items():
            for chip in sys.argv[2:] or CHIPS:
                print(
                    f"| {name} | {chip} | {measure(os.path.abspath(sys.argv[1]), chip, case, Path(scratch))} |",
                    flush=True,
                )
