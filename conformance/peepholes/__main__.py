"""Runs patterns of a few operations on edge values with the `gpu-opt` on PATH, and names those that go wrong."""

import argparse
import re
import sys
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from conformance.peepholes import atomics, branches, floats, integers, tables  # noqa: F401
from conformance.peepholes.drawing import FAMILIES, Draw
from conformance.peepholes.kernels import FORMS, Form, program_of
from conformance.programs import Chip, Program
from conformance.running import SIMULATED, complaints_about, flags_for

PER_KERNEL = 60
# How long a kernel may take to compile and run.
SECONDS = 30
# One of each kind of back end and instruction set.
USUAL_CHIPS = ["sm_80", "sm_90a", "gfx90a", "gfx950", "gfx1030", "gfx1100", "gfx1201"]
# The families whose every pattern is a kernel: what draws one, and what makes a program of several.
WHOLE_KERNELS: dict[str, tuple[Callable[[Draw], Any], Callable[[list[Any]], Program]]] = {
    "atomics": (atomics.Sum, atomics.program_of),
    "branches": (branches.Graph, branches.program_of),
    "tables": (tables.Table, tables.program_of),
}
KERNELS = Form("kernels", 0, 0)


@dataclass(frozen=True)
class Batch:
    family: str
    form: Form
    seed: int

    def __str__(self) -> str:
        return f"{self.family} {self.form.name}"

    def programs(self) -> tuple[Program, list[Callable[[], Program]]]:
        """The batch's kernel, and what makes one of each of its patterns."""
        draw = Draw(f"{self} {self.seed}")
        if self.form == KERNELS:
            draw_kernel, program_of_kernels = WHOLE_KERNELS[self.family]
            kernels = [draw_kernel(draw) for _ in range(PER_KERNEL // 4)]
            return program_of_kernels(kernels), [partial(program_of_kernels, [kernel]) for kernel in kernels]
        terms = list(dict.fromkeys(FAMILIES[self.family](draw) for _ in range(PER_KERNEL)))
        return program_of(terms, self.form), [partial(program_of, [term], self.form) for term in terms]


def run_batch(arguments: argparse.Namespace, chips: list[Chip], batch: Batch) -> tuple[int, list[str]]:
    """The number of patterns that were tried, and what went wrong."""
    (whole, parts), faults = batch.programs(), []
    for chip in chips:
        flags = flags_for(chip) + arguments.flags
        if not (complaints := complaints_about(whole, flags, SECONDS)):
            continue
        # Some faults need their neighbours, and so show only in the whole kernel.
        culprits = [
            (part, found[0])
            for part in (make() for make in parts)
            if (found := complaints_about(part, flags, SECONDS // 10))
        ]
        for number, (program, complaint) in enumerate(culprits or [(whole, complaints[0])]):
            label = "" if program is whole or "exits" not in complaint else f"{program.checks[-1].label} "
            faults.append(f"{batch} {batch.seed} on {chip.name}/{chip.lanes}: {label}{complaint}")
            if arguments.keep:
                arguments.keep.mkdir(parents=True, exist_ok=True)
                name = f"{batch.family}-{batch.form.name}-{batch.seed}-{chip.name}-{number}.mlir"
                (arguments.keep / name).write_text(f"{program.text()}// {' '.join(flags)}\n// {complaint}\n")
    return len(parts) * len(chips), faults


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/conformance peepholes", description=__doc__)
    parser.add_argument("--seed", type=int, default=0, help="the first round's seed")
    parser.add_argument("--rounds", type=int, default=1, help="how many kernels to make of each family in each form")
    parser.add_argument(
        "--only", default="", metavar="REGEX", help="take the families and forms that match, as `logic pairs`"
    )
    parser.add_argument("--chips", default=",".join(USUAL_CHIPS), metavar="CHIP,…")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="write each failing pattern here, as a program")
    parser.add_argument("flags", nargs="*", metavar="-- FLAG", help="more flags for `gpu-opt run`")
    arguments = parser.parse_args()
    # Of a chip's two sizes of wave, the usual one is listed first.
    known = {chip.name: chip for chip in reversed(SIMULATED)}
    if not set(arguments.chips.split(",")) <= set(known):
        parser.error(f"the chips are {', '.join(sorted(known))}")
    chips = [known[name] for name in arguments.chips.split(",")]
    kinds = [(family, form) for family in FAMILIES for form in FORMS] + [(family, KERNELS) for family in WHOLE_KERNELS]
    batches = [
        Batch(*kind, seed) for seed in range(arguments.seed, arguments.seed + arguments.rounds) for kind in kinds
    ]
    batches = [batch for batch in batches if re.search(arguments.only, str(batch))]
    tried, wrong = 0, 0
    with ProcessPoolExecutor() as pool:
        for count, faults in pool.map(partial(run_batch, arguments, chips), batches):
            tried, wrong = tried + count, wrong + len(faults)
            for fault in faults:
                print(fault, flush=True)
    print(f"{tried - wrong} of {tried} runs of a pattern give the right numbers")
    return int(wrong > 0 or not tried)


if __name__ == "__main__":
    sys.exit(main())
