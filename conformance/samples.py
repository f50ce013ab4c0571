"""Write a few programs of each family for a chip as one input for `--split-input-file`: samples.py CHIP > FILE."""

import sys

from conformance.programs import FAMILIES
from conformance.running import SIMULATED, programs_of

PER_FAMILY = 2


def main() -> None:
    chip, texts = next(chip for chip in SIMULATED if chip.name == sys.argv[1]), []
    for family in FAMILIES:
        plain = [p for _, p in programs_of(family, chip, 0) if not p.flags and not p.may_refuse]
        texts += [p.text() for p in plain[:: -(-len(plain) // PER_FAMILY) or 1]]
    print("\n// -----\n".join(texts))


main()
