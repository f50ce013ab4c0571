"""Runs each operation of TOSA with the `gpu-opt` on PATH, and compares its result with the specification's."""

import argparse
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np

from conformance.tosa import elementwise, extremes, spatial
from conformance.tosa.cases import Case


def complaint_about(case: Case, flags: list[str], folder: Path) -> str | None:
    (folder / "program.mlir").write_text(case.text())
    arguments = []
    for number, operand in enumerate(case.operands):
        if isinstance(operand, np.ndarray):
            arguments.append(f"argument{number}.npy")
            np.save(folder / arguments[-1], operand)
    command = ["gpu-opt", "run", "program.mlir", "--out-dir=results", *flags, *arguments]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    if done.returncode:
        return done.stderr.partition("\n")[0]
    got = np.load(folder / "results/result0.npy")
    wrong = ~case.agrees_with(got)
    return f"gives {got[wrong][:4]}, not {case.result[wrong][:4]}" if wrong.any() else None


def run_one(flags: list[str], case: Case) -> str | None:
    with tempfile.TemporaryDirectory() as folder:
        complaint = complaint_about(case, flags, Path(folder))
    return complaint and f"{case.text()}\n{complaint}\n"


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/conformance tosa", description=__doc__)
    parser.add_argument("--device", default="sim:sm_80")
    parser.add_argument("--only", default="", metavar="REGEX", help="run the operations whose names match")
    parser.add_argument("flags", nargs="*", metavar="-- FLAG", help="more flags for `gpu-opt run`")
    arguments = parser.parse_args()
    with np.errstate(all="ignore"):
        cases = [case for family in elementwise.FAMILIES + extremes.FAMILIES + spatial.FAMILIES for case in family()]
    cases = [case for case in cases if re.search(arguments.only, case.operation)]
    with ProcessPoolExecutor() as pool:
        outcomes = pool.map(partial(run_one, [f"--device={arguments.device}", *arguments.flags]), cases)
        faults = [fault for fault in outcomes if fault]
    print(*faults, f"{len(cases) - len(faults)} of {len(cases)} operations give the right numbers", sep="\n")
    return int(bool(faults))


if __name__ == "__main__":
    sys.exit(main())
