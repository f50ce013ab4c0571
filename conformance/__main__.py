"""Runs the conformance programs with the `gpu-opt` on PATH, and compares their results with numpy's."""

import argparse
import os
import re
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from conformance.programs import FAMILIES, Program
from conformance.running import ON_CPU, SIMULATED, flags_for, judge, programs_of
from conformance.tuning import adapt_to, is_excused

Run = tuple[str, Program, list[str]]


def all_runs(arguments: argparse.Namespace) -> Iterator[Run]:
    chips = SIMULATED if arguments.device == "sim" else ON_CPU
    for turn, family in enumerate(FAMILIES):
        start = (turn + arguments.seed) % len(chips)
        for chip in chips[start:] + chips[:start]:
            made = [(f"{name} on {chip.name}/{chip.lanes}", p) for name, p in programs_of(family, chip, arguments.seed)]
            wanted = [(name, p) for name, p in made if re.search(arguments.only, name)]
            for name, p in wanted[:: -(-len(wanted) // arguments.sample) or 1] if arguments.sample else wanted:
                yield name, p, flags_for(chip) + arguments.flags
            if wanted and arguments.sample:
                break


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/conformance", description=__doc__)
    parser.add_argument("--device", choices=["sim", "cpu"], default="sim")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", default="", metavar="REGEX", help="run the programs whose names and chips match")
    parser.add_argument("--sample", type=int, metavar="N", help="run up to N programs of each family, on one chip")
    parser.add_argument("--misaligned", action="store_true", help="start each buffer one element into its memory")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="write the failing programs here")
    parser.add_argument("flags", nargs="*", metavar="-- FLAG", help="more flags for `gpu-opt run`")
    arguments, failures, excused = parser.parse_args(), 0, 0
    Program.is_misaligned = arguments.misaligned
    arguments.flags = adapt_to(arguments.flags)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        runs = [(name, p, flags, pool.submit(judge, p, flags)) for name, p, flags in all_runs(arguments)]
        for name, p, flags, verdict in runs:
            if (fault := verdict.result()) is None:
                continue
            if is_excused(name, fault, flags):
                excused += 1
                continue
            failures += 1
            print(f"{name}: {fault}", flush=True)
            if arguments.keep:
                arguments.keep.mkdir(parents=True, exist_ok=True)
                path = arguments.keep / (re.sub(r"\W+", "-", name) + ".mlir")
                path.write_text(f"{p.text()}// {' '.join(p.flags + flags)}\n// {fault}\n")
    print(f"{len(runs) - excused - failures} of {len(runs) - excused} programs give the right numbers")
    if excused:
        print(f"{excused} more do not keep what the flags promise")
    return int(failures > 0 or not runs)


sys.exit(main())
