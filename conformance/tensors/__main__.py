"""Runs random programs on tensors with the `gpu-opt` on PATH, under all of the simulator's checks, beside numpy."""

import argparse
import re
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np

from conformance.tensors import control, moves, products, reductions  # noqa: F401
from conformance.tensors.program import NUMPY_TYPES, STEPS, Program

# Each program runs on one of these, in turn.
USUAL_DEVICES = ["sim:sm_80", "sim:gfx942", "sim:sm_90a", "sim:gfx1100", "sim:gfx1201", "sim:gfx90a", "cpu"]
USUAL_DEVICES += ["sim:gfx950", "sim:sm_75", "sim:sm_100a", "sim:sm_120a"]
SECONDS = 300
# tf32 has the precision of f16. It changes only the results that are not whole numbers, such as attention's.
TF32_TOLERANCE = 2e-3


def draw_program(seed: int, only: str) -> Program:
    """The first step's name matches `only`."""
    program = Program(seed)
    draw = program.draw
    tensors = [
        program.argument(
            program.shape(draw.choice([0, 1, 2, 2, 2, 3, 3, 4])), draw.choice([*NUMPY_TYPES, "f32", "f32"])
        )
    ]
    choices = [step for step in STEPS if re.search(only, step.__name__)]
    for _ in range(draw.randint(1, 10)):
        source = tensors[-1] if draw.random() < 0.75 else draw.choice(tensors)
        if made := draw.choice(choices)(program, source, tensors):
            tensors.append(made)
            choices = STEPS
    for tensor in [tensors[-1], *draw.sample(tensors, draw.randint(0, min(2, len(tensors))))]:
        program.give(tensor)
    return program


def complaint_about(program: Program, flags: list[str], folder: Path) -> str | None:
    (folder / "program.mlir").write_text(program.text())
    arguments = []
    for number, tensor in enumerate(program.arguments):
        arguments.append(f"argument{number}.npy")
        np.save(folder / arguments[-1], tensor.data.astype(NUMPY_TYPES[tensor.element]))
    arguments += [f"index:{value}" for value in program.indices.values()]
    command = ["gpu-opt", "run", "program.mlir", "--out-dir=results", *flags, *arguments]
    (folder / "command").write_text(" ".join(command) + "\n")
    try:
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=SECONDS)
    except subprocess.TimeoutExpired:
        return f"takes over {SECONDS} seconds"
    # A kernel with dozens of dynamic sizes, or with a tile that it has been told to take, may spill. Any
    # kernel may keep a few scalars in the lanes of a vector register.
    may_spill = program.dynamic_share > 0 or "gpu_opt.tile" in program.text()
    if done.returncode or done.stderr.count("warning") > done.stderr.count(
        "` spills " if may_spill else "scalar registers"
    ):
        return f"exits with {done.returncode}: {done.stderr.partition(chr(10))[0]}"
    for number, (expected, tolerance) in enumerate(program.results):
        got = np.load(folder / f"results/result{number}.npy")
        if got.shape != expected.shape:
            return f"result {number} has the shape {got.shape}, not {expected.shape}"
        if tolerance and expected.element == "f32" and "--allow-tf32" in flags:
            tolerance = max(tolerance, TF32_TOLERANCE)
        largest = np.abs(np.nan_to_num(expected.data)).max(initial=0)
        agrees = (abs(got - expected.data) <= tolerance * largest) | np.isnan(got) & np.isnan(expected.data)
        wrong = np.argwhere(~np.atleast_1d(agrees))
        if len(wrong):
            first = tuple(wrong[0])[: got.ndim]
            return (
                f"result {number} is {got[first]} at {list(first)}, not {expected.data[first]}; {len(wrong)} are wrong"
            )
    return None


def run_one(arguments: argparse.Namespace, seed: int) -> str | None:
    devices = arguments.devices.split(",")
    device = devices[seed % len(devices)]
    flags = [f"--device={device}", *(["--sim-checks=all"] if device.startswith("sim:") else []), *arguments.flags]
    with tempfile.TemporaryDirectory() as folder:
        complaint = complaint_about(draw_program(seed, arguments.only), flags, Path(folder))
        if complaint and arguments.keep:
            shutil.copytree(folder, arguments.keep / str(seed), dirs_exist_ok=True)
    return complaint and f"{seed} on {device}: {complaint}"


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/conformance tensors", description=__doc__)
    parser.add_argument("--seed", type=int, default=0, help="the first program's seed")
    parser.add_argument("--count", type=int, default=5000, help="how many programs to run")
    parser.add_argument("--only", default="", metavar="REGEX", help="start each with a step whose name matches")
    parser.add_argument("--devices", default=",".join(USUAL_DEVICES), metavar="DEVICE,…")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="keep each failing program here, with its arguments")
    parser.add_argument("flags", nargs="*", metavar="-- FLAG", help="more flags for `gpu-opt run`")
    arguments = parser.parse_args()
    wrong = 0
    with ProcessPoolExecutor() as pool:
        for fault in pool.map(partial(run_one, arguments), range(arguments.seed, arguments.seed + arguments.count)):
            if fault:
                wrong += 1
                print(fault, flush=True)
    print(f"{arguments.count - wrong} of {arguments.count} programs give the right numbers")
    return int(wrong > 0)


if __name__ == "__main__":
    sys.exit(main())
