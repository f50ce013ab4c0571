"""Time gpu-opt beside mlir-opt, whole process against whole process, and compare the code they emit.

Runs alternate, and the figure is the median of the pairs' ratios. The cache is off except with --warm or --edit.
Run it through scripts/bench, which installs the tools and puts them on PATH.
"""

import argparse
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import workloads
from describe_objects import describe, payloads

LOWERING = {"amd": "convert-gpu-to-rocdl{chipset=gfx942}", "nvidia": "convert-gpu-to-nvvm"}
# Times faster than mlir-opt, on two cores.
GOALS = {
    "amd": {"one-kernel": 3.8, "many-modules": 8.0, "one-module": 2.8, "six-chips": 3.5, "big-tiles": 3.4},
    "nvidia": {"one-kernel": 1.9, "many-modules": 3.3, "one-module": 1.9, "six-chips": 2.1, "big-tiles": 2.1},
}
WARM_GOALS = {"amd": {"many-modules": 60.0}, "nvidia": {"many-modules": 60.0}}
EDIT_GOALS = {"amd": {"one-module": 15.0}}
WORST_CODE = 1.03


def timed(command: list[str]) -> tuple[float, bytes]:
    environment = {name: value for name, value in os.environ.items() if name != "GPU_OPT_CACHE"}
    start = time.perf_counter()
    output = subprocess.run(command, stdout=subprocess.PIPE, env=environment, check=True).stdout
    return time.perf_counter() - start, output


def cost(output: bytes) -> tuple[int, int, int]:
    """Kernels, vector registers, and AMD instructions (0 on NVIDIA), summed over all objects."""
    objects = [describe(payload) for payload in payloads(output)]
    text = "\n".join(found.text for found in objects)
    registers = sum(map(int, re.findall(r"(?:\.vgpr_count: +|REG:)(\d+)", text)))
    instructions = len(re.findall(r"^\t(?!s_nop|s_code_end)\w+.*// [0-9A-F]{12}:", text, re.M))
    return sum(found.kernels for found in objects), registers, instructions


def change_first_constant(source: Path, number: int) -> None:
    first = re.compile(r"(?<=arith\.constant )\d+\.\d+")
    source.write_text(first.sub(f"{number}.5", source.read_text(), count=1))


def compare(
    label: str, peer: list[str], ours: list[str], goal: float, runs: int, edited: Path | None
) -> tuple[float, bool]:
    timed(ours)
    pairs = []
    for number in range(runs):
        if edited:
            change_first_constant(edited, number)
        pairs.append((timed(peer), timed(ours)))
    ratio = statistics.median(a[0] / b[0] for a, b in pairs)
    (their_time, their_output), (our_time, our_output) = pairs[-1]
    theirs, mine = cost(their_output), cost(our_output)
    registers, instructions = (mine[n] / theirs[n] if theirs[n] else 1.0 for n in (1, 2))
    holds = ratio >= goal and mine[0] == theirs[0] and max(registers, instructions) <= WORST_CODE
    print(
        f"{label:26} {their_time:6.2f} s {our_time:6.2f} s {ratio:6.2f}x (goal {goal:4.1f}x)"
        f"  kernels {mine[0]}/{theirs[0]}  registers {registers:.2f}  instructions {instructions:.2f}"
        f"  {'' if holds else 'SHORT'}",
        flush=True,
    )
    return ratio, holds


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("gpu_opt")
    parser.add_argument("--vendor", choices=GOALS, action="append")
    parser.add_argument("--warm", action="store_true", help="time a second run over a filled cache instead")
    parser.add_argument("--edit", action="store_true", help="the same, after a change to one kernel of a hundred")
    parser.add_argument("--level", type=int, default=2, help="gpu-opt's level; mlir-opt's stays 2")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--scale", type=int, default=1)
    options = parser.parse_args()
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        workloads.write(Path(folder), options.seed, options.scale)
        goals = EDIT_GOALS if options.edit else WARM_GOALS if options.warm else GOALS
        cache = [] if goals is GOALS else [f"--cache={folder}/cache"]
        for vendor in options.vendor or goals:
            passes = f"gpu.module(convert-scf-to-cf,{LOWERING[vendor]},reconcile-unrealized-casts),gpu-module-to-binary"
            for name, goal in goals.get(vendor, {}).items():
                source = f"{folder}/{name}.{vendor}.mlir"
                peer = ["mlir-opt", source, f"--pass-pipeline=builtin.module({passes})"]
                ours = [options.gpu_opt, source, "--gpu-compile", f"-O{options.level}", *cache]
                runs = options.runs * (5 if name == "one-kernel" else 1)
                rows.append(compare(f"{vendor} {name}", peer, ours, goal, runs, Path(source) if options.edit else None))
    mean = statistics.geometric_mean(ratio for ratio, _ in rows)
    print(f"geometric mean {mean:.2f}x, {sum(holds for _, holds in rows)} of {len(rows)} rows at their goal")
    return 0 if all(holds for _, holds in rows) else 1


if __name__ == "__main__":
    sys.exit(main())
