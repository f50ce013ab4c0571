"""Compiles operations.c and blocks.cl with clang for GPUs and the host, and compares: against_clang.py BUILD...

A BUILD is CHIP,LEVEL followed by any of `uniform`, `wave64`, `v4` and `v6`, as in gfx1100,2,wave64. With `uniform` all
of a subgroup's lanes have the same inputs, so that AMD's scalar unit does the work.
"""

import ctypes
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
from launching import launch

FOLDER = Path(__file__).parent
OPENCL = ["-x", "cl", "-cl-std=CL2.0", "-cl-no-stdinc", FOLDER / "blocks.cl"]
FLAGS = ["-w", "-fwrapv", "-ffp-contract=off", "-fno-math-errno", "-ffreestanding"]
COUNT = 64
# What LLVM 22 itself compiles wrongly, and for which builds. `src/mends/integer_selection.rs` mends both for gpu-opt.
MISCOMPILED = {"wide_products i32": r"gfx", "swap_bytes u64": r"gfx11\d+,0"}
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


def compile_for(build, *source):
    chip, level, *options = build.split(",")
    command = ["clang", *FLAGS, f"-O{level}", f"-DUNIFORM={int('uniform' in options)}", *source, "-o", "kernel"]
    if chip.startswith("sm_"):
        command += ["--target=nvptx64-nvidia-cuda", f"-march={chip}", "-S", "--cuda-feature=+ptx88"]
    else:
        command += ["--target=amdgcn-amd-amdhsa", f"-mcpu={chip}"]
        command += [f"--rocm-device-lib-path={os.environ['ROCM_PATH']}/lib/amdgcn/bitcode"]
        command += ["-mwavefrontsize64"] if "wave64" in options else []
        command += [f"-mcode-object-version={4 if 'v4' in options else 6 if 'v6' in options else 5}"]
    subprocess.run(command, check=True)
    return "kernel", chip


def compile_for_host(name, *source):
    command = ["clang", *FLAGS, "-fexcess-precision=16", "-shared", "-fPIC", *source, "-lm", "-o", name]
    subprocess.run(command, check=True)
    return ctypes.CDLL(f"./{name}")


def with_one_nan(results, size):
    """Which NaN an operation gives is up to the hardware."""
    if size == 0:
        return results
    floats = results.view(f"f{size}")
    return np.where(np.isnan(floats), np.nan, floats).astype(f"f{size}").view("u8")


def compare_operations(builds):
    """Yields each difference."""
    host = compile_for_host("operations.so", FOLDER / "operations.c")
    names = ctypes.string_at(host.names).decode().split(",")[1:]
    inputs = np.array([inputs_for(it) for it in names])
    expected, sizes = np.zeros((len(names), COUNT), "u8"), np.zeros(len(names), "u1")
    host.run(inputs.ctypes, expected.ctypes, len(names), COUNT)
    host.float_sizes(sizes.ctypes)
    for build in builds:
        grid, block = (f"{len(names)},{COUNT}", 1) if "uniform" in build else (len(names), COUNT)
        kernel = compile_for(build, FOLDER / "operations.c")
        _, results = launch(*kernel, inputs, np.zeros_like(expected), f"u32:{COUNT}", grid=grid, block=block)
        for name, size, given, got, wanted in zip(names, sizes, inputs, results, expected, strict=True):
            if name in MISCOMPILED and re.match(MISCOMPILED[name], build):
                continue
            for at in np.flatnonzero(with_one_nan(got, size) != with_one_nan(wanted, size))[:1]:
                yield f"{build}: {name} of {[hex(it) for it in given[at].ravel()]} is {got[at]:#x}, not {wanted[at]:#x}"
        print(f"{build}: compared {len(names)} functions")


def compare_blocks(builds):
    """Yields each difference."""
    subprocess.run(["clang", *FLAGS, "-fPIC", "-c", *OPENCL, "-o", "blocks.o"], check=True)
    host = compile_for_host("blocks.so", FOLDER / "blocks_on_host.c", "blocks.o")
    inputs, expected = rng.integers(0, 1 << 32, 4096, "u4"), np.zeros((24, 288), "u4")
    host.launch(inputs.ctypes, expected.ctypes)
    assert expected.any(axis=1).sum() >= 20
    for build in builds:
        _, results = launch(*compile_for(build, *OPENCL), inputs, np.zeros_like(expected), grid="3", block="8,6,2")
        for row in np.flatnonzero((results != expected).any(axis=1)):
            yield f"{build}: row {row} of blocks.cl starts with {results[row, :4]}, not {expected[row, :4]}"
        print(f"{build}: compared the blocks")


differences = [*compare_operations(sys.argv[1:]), *compare_blocks(sys.argv[1:])]
sys.exit("\n".join(differences) or None)
