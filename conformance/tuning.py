"""What changes when the programs are run with a tuning flag."""

import re

from conformance.numbers import Type
from conformance.programs import Check

# What the runtime or the simulator says of a program that breaks a promise.
BROKEN_PROMISE = re.compile(r"exits with 1: .*(compiled with the promise|broken promise|misaligned)")


def adapt_to(flags: list[str]) -> list[str]:
    """Prepares for runs with `flags`, and returns them with any others that they need."""
    if "--fast-math" in flags:
        Type.has_extreme_floats, Check.tolerance = False, 2.0**-10
    if any("device-atomics" in flag for flag in flags):
        # The programs' buffers are shared with the host, which on the simulator makes no difference to a result.
        return [*flags, "--sim-checks=races,unwritten,waits"]
    return flags


def is_excused(name: str, fault: str, flags: list[str]) -> bool:
    """Whether the program does not keep a promise that the flags make for it."""
    if any(flag.startswith("--assume") for flag in flags) and BROKEN_PROMISE.match(fault):
        return True
    # These are tried on all their values, NaNs and denormals among them.
    return "--fast-math" in flags and name.startswith("narrow_") and not fault.startswith("exits")
