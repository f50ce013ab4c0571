"""Count what the example kernels execute, with the short list of passes and with LLVM's: passes.py GPU_OPT [CHIP...].

Fails if the short list costs more than 2%. Run it through `scripts/bench passes`.
"""

import json
import subprocess
import sys
import tempfile

from conformance.families.examples import examples
from conformance.running import SIMULATED, flags_for, programs_of

WHOLE_PIPELINE = "--llvm-passes=default<O2>"
WORST = 1.02


def executed(command: list[str], program: str) -> int:
    with tempfile.NamedTemporaryFile() as counts:
        subprocess.run([*command, f"--stats={counts.name}"], input=program.encode(), capture_output=True, check=True)
        with open(counts.name) as written:
            return sum(kernel["instructions"] for kernel in json.load(written)["kernels"])


def main() -> int:
    gpu_opt, names, worst = sys.argv[1], sys.argv[2:], 0.0
    for chip in (chip for chip in SIMULATED if not names or chip.name in names):
        command = [gpu_opt, "run", "-", *flags_for(chip)]
        for _, p in programs_of(examples, chip, 0):
            text = p.text()
            short, whole = executed(command, text), executed([*command, WHOLE_PIPELINE], text)
            worst = max(worst, short / whole)
            print(f"{p.name:12} {chip.name:8} {chip.lanes} lanes {short:8} {whole:8}  {short / whole:.3f}")
    print(f"at worst {worst:.3f} times the whole pipeline's")
    return int(not 0 < worst <= WORST)


if __name__ == "__main__":
    sys.exit(main())
