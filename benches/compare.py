"""Time gpu-opt beside mlir-opt, whole process against whole process, and compare the code they emit.

Runs alternate, and the figure is the median of the pairs' ratios. The cache is off except in the warm rows.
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
    "amd": {"one-kernel": 3.0, "many-modules": 6.0, "one-module": 2.0, "six-chips": 2.7, "big-tiles": 2.5},
    "nvidia": {"one-kernel": 1.7, "many-modules": 3.0, "one-module": 1.6, "six-chips": 2.0, "big-tiles": 1.6},
}
WARM_GOAL = 50.0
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


def compare(label: str, peer: list[str], ours: list[str], goal: float, runs: int) -> tuple[float, bool]:
    timed(ours)
    pairs = [(timed(peer), timed(ours)) for _ in range(runs)]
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
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--scale", type=int, default=1)
    options = parser.parse_args()
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        workloads.write(Path(folder), options.seed, options.scale)
        for vendor in options.vendor or GOALS:
            passes = f"gpu.module(convert-scf-to-cf,{LOWERING[vendor]},reconcile-unrealized-casts),gpu-module-to-binary"
            for name, goal in ({"many-modules": WARM_GOAL} if options.warm else GOALS[vendor]).items():
                source = f"{folder}/{name}.{vendor}.mlir"
                peer = ["mlir-opt", source, f"--pass-pipeline=builtin.module({passes})"]
                ours = [
                    options.gpu_opt,
                    source,
                    "--gpu-compile",
                    *([f"--cache={folder}/cache"] if options.warm else []),
                ]
                runs = options.runs * (5 if name == "one-kernel" else 1)
                rows.append(compare(f"{vendor} {name}{' warm' if options.warm else ''}", peer, ours, goal, runs))
    mean = statistics.geometric_mean(ratio for ratio, _ in rows)
    print(f"geometric mean {mean:.2f}x, {sum(holds for _, holds in rows)} of {len(rows)} rows at their goal")
    return 0 if all(holds for _, holds in rows) else 1


if __name__ == "__main__":
    sys.exit(main())
