"""Compiles operations.c with clang for GPUs and for the host, and compares the results: against_clang.py BUILD...

A BUILD is CHIP,LEVEL followed by any of `uniform`, `wave64`, `v4` and `v6`, as in gfx1100,2,wave64. With `uniform` all
of a subgroup's lanes have the same inputs, so that AMD's scalar unit does the work.
"""

import ctypes
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
from launching import launch

SOURCE = Path(__file__).with_name("operations.c")
FLAGS = ["-w", "-fwrapv", "-ffp-contract=off", "-fno-math-errno", "-ffreestanding"]
COUNT = 64
rng = np.random.default_rng(5)


def inputs_for(name):
    """Three values for each thread, a third of them from the edges of the type, in eight bytes each."""
    kind, bits = re.search(r" ([iuf])(\d+)", name).groups()
    size = int(bits) // 8
    shape = (COUNT, 3, 8 // size)
    if kind == "f":
        limits = np.finfo(f"f{size}")
        edges = [0, 0.5, 1, 1.5, 2.5, np.inf, np.nan, limits.max, limits.tiny, limits.tiny / 4, limits.eps]
        edges = np.array(edges + [-it for it in edges], f"f{size}")
        plain = (rng.normal(size=shape) * rng.choice([0.01, 1, 3, 500, 9000], shape)).astype(f"f{size}")
    else:
        limits = np.iinfo(f"i{size}")
        edges = np.array([0, 1, 2, 100, -1, -2, limits.min, limits.max], f"i{size}")
        plain = rng.integers(limits.min, limits.max, shape, f"i{size}") >> rng.choice([0, 0, 4 * size], shape).astype(
            "i1"
        )
    return np.where(rng.random(shape) < 0.33, rng.choice(edges, shape), plain).view("u8")


def compile_for(chip, level, options):
    command = ["clang", *FLAGS, f"-O{level}", f"-DUNIFORM={int('uniform' in options)}", SOURCE, "-o", "kernel"]
    if chip.startswith("sm_"):
        command += ["--target=nvptx64-nvidia-cuda", f"-march={chip}", "-S", "--cuda-feature=+ptx80"]
    else:
        command += ["--target=amdgcn-amd-amdhsa", f"-mcpu={chip}", "-nogpulib"]
        command += ["-mwavefrontsize64"] if "wave64" in options else []
        command += [f"-mcode-object-version={4 if 'v4' in options else 6 if 'v6' in options else 5}"]
    subprocess.run(command, check=True)
    return "kernel"


def with_one_nan(results, size):
    """Which NaN an operation gives is up to the hardware."""
    if size == 0:
        return results
    floats = results.view(f"f{size}")
    return np.where(np.isnan(floats), np.nan, floats).astype(f"f{size}").view("u8")


def main():
    subprocess.run(
        ["clang", *FLAGS, "-fexcess-precision=16", "-shared", "-fPIC", SOURCE, "-lm", "-o", "host.so"], check=True
    )
    host = ctypes.CDLL("./host.so")
    names = ctypes.string_at(host.names).decode().split(",")[1:]
    inputs, expected, sizes = (
        np.array([inputs_for(it) for it in names]),
        np.zeros((len(names), COUNT), "u8"),
        np.zeros(len(names), "u1"),
    )
    host.run(inputs.ctypes, expected.ctypes, len(names), COUNT)
    host.float_sizes(sizes.ctypes)
    wrong = 0
    for build in sys.argv[1:]:
        chip, level, *options = build.split(",")
        grid, block = (f"{len(names)},{COUNT}", 1) if "uniform" in options else (len(names), COUNT)
        kernel = compile_for(chip, level, options)
        _, results = launch(kernel, chip, inputs, np.zeros_like(expected), f"u32:{COUNT}", grid=grid, block=block)
        for name, size, given, got, wanted in zip(names, sizes, inputs, results, expected, strict=True):
            for at in np.flatnonzero(with_one_nan(got, size) != with_one_nan(wanted, size))[:1]:
                print(
                    f"{build}: {name} of {[hex(it) for it in given[at].ravel()]} is {got[at]:#x}, not {wanted[at]:#x}"
                )
                wrong += 1
        print(f"{build}: compared {len(names)} functions")
    return 1 if wrong else 0


sys.exit(main())
