"""Runs random kernels with the `gpu-opt` on PATH, each in two configurations, and shrinks those that go wrong."""

import argparse
import random
import sys
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path

from conformance.differential import arithmetic, control, threads, vectors, views  # noqa: F401
from conformance.differential.choices import Choices
from conformance.differential.tree import Kernel
from conformance.programs import Chip
from conformance.running import SIMULATED, flags_for, judge


@dataclass(frozen=True)
class Configuration:
    chip: Chip
    flags: list[str]

    def fault(self, kernel: Kernel) -> str | None:
        return judge(kernel.program(self.chip.lanes), self.flags)


def configurations(seed: int, levels: list[int], more_flags: list[str]) -> list[Configuration]:
    choose, found = random.Random(f"configurations {seed}"), []
    for chip in choose.sample(SIMULATED, 2):
        flags = [*flags_for(chip), f"-O{choose.choice(levels)}"]
        flags += [flag for flag in ("--bare-pointers", "--index-bitwidth=32") if choose.random() < 0.5]
        found.append(Configuration(chip, flags + more_flags))
    return found


def shrink(kernel: Kernel, configuration: Configuration) -> Kernel:
    """Takes simpler kernels for as long as one goes wrong. After a success it goes on from the same place."""
    start = 0
    while True:
        candidates = islice(enumerate(kernel.simpler()), start, None)
        found = next(((number, it) for number, it in candidates if configuration.fault(it)), None)
        if found:
            start, kernel = found
        elif start:
            start = 0
        else:
            return kernel


def try_seed(arguments: argparse.Namespace, seed: int) -> str | None:
    kernel = Choices(seed).kernel()
    for configuration in configurations(seed, arguments.levels, arguments.flags):
        if not (fault := configuration.fault(kernel)):
            continue
        if arguments.keep:
            kernel = shrink(kernel, configuration)
            text, fault = kernel.program(configuration.chip.lanes).text(), configuration.fault(kernel)
            arguments.keep.mkdir(parents=True, exist_ok=True)
            (arguments.keep / f"{seed}.mlir").write_text(f"{text}// {' '.join(configuration.flags)}\n// {fault}\n")
        return f"seed {seed} with {' '.join(configuration.flags)}: {fault}"
    return None


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/conformance random", description=__doc__)
    parser.add_argument("--seed", type=int, default=0, help="the first kernel's seed")
    parser.add_argument("--count", type=int, default=1000)
    parser.add_argument("--levels", type=int, nargs="+", default=[0, 1, 2, 3], metavar="N", help="draw from these")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="shrink the failing kernels, and write them here")
    parser.add_argument("flags", nargs="*", metavar="-- FLAG", help="more flags for `gpu-opt run`")
    arguments, failures = parser.parse_args(), 0
    with ProcessPoolExecutor() as pool:
        for fault in pool.map(partial(try_seed, arguments), range(arguments.seed, arguments.seed + arguments.count)):
            if fault:
                failures += 1
                print(fault, flush=True)
    print(f"{arguments.count - failures} of {arguments.count} kernels give the right numbers")
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main())
