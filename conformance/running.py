"""Makes the programs for a chip, and runs them."""

import subprocess
from collections.abc import Iterator

import numpy as np

import conformance.families  # noqa: F401
from conformance.programs import FAMILIES, Chip, Family, Program

NVIDIA = [Chip(name, 32) for name in ("sm_75", "sm_80", "sm_90a", "sm_100a", "sm_120a")]
CDNA = [Chip(name, 64) for name in ("gfx90a", "gfx942", "gfx950")]
RDNA = [Chip("gfx1030", 32), *(Chip(name, lanes) for name in ("gfx1100", "gfx1201") for lanes in (32, 64))]
SIMULATED = NVIDIA + CDNA + RDNA
ON_CPU = [Chip("sm_80", 32, True), Chip("gfx942", 64, True)]

# Infinities and NaNs are among the values on purpose.
np.seterr(all="ignore")


def flags_for(chip: Chip) -> list[str]:
    device = ["--device=cpu", f"--target=cpu:{chip.name}"] if chip.is_on_cpu else [f"--device=sim:{chip.name}"]
    return [*device, f"--subgroup-size={chip.lanes}"]


def programs_of(family: Family, chip: Chip, seed: int) -> Iterator[tuple[str, Program]]:
    """A family's programs depend only on the seed, its name and the chip."""
    rng = np.random.default_rng([seed, chip.lanes, *f"{family.__name__} {chip.name}".encode()])
    return ((f"{family.__name__}: {p.name}", p) for p in family(rng, chip))


def programs(chip: Chip, seed: int) -> Iterator[tuple[str, Program]]:
    for family in FAMILIES:
        yield from programs_of(family, chip, seed)


def complaints_about(p: Program, flags: list[str], seconds: int = 120) -> list[str]:
    """All that is wrong with the program's run."""
    with np.errstate(all="ignore"):
        command, text = ["gpu-opt", "run", "-", *p.flags, *flags], p.text().encode()
        try:
            run = subprocess.run(command, input=text, capture_output=True, timeout=seconds, check=False)
        except subprocess.TimeoutExpired:
            return ["does not end"]
        if run.returncode != 0:
            lines = run.stderr.decode(errors="replace").splitlines()
            first_line = next((line for line in lines if "error: " in line), "".join(lines))
            return [] if p.may_refuse and run.returncode == 1 else [f"exits with {run.returncode}: {first_line[:300]}"]
        return p.complaints(run.stdout)


def judge(p: Program, flags: list[str]) -> str | None:
    """What is wrong with the program's run, if anything."""
    complaints = complaints_about(p, flags)
    more = f" (and {len(complaints) - 1} more)" if len(complaints) > 1 else ""
    return complaints[0] + more if complaints else None
