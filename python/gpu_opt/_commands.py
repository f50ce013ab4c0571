"""The commands `gpu-opt` and `gpu-link`. They run in the package's own library, so that LLVM is installed once."""

import signal
import sys

from gpu_opt import _native


def _run(program: str) -> None:
    """Ends the process."""
    # Python's handler would only take a note, which nothing reads while the command runs.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    _native.run_command([program, *sys.argv[1:]])


def gpu_opt() -> None:
    _run("gpu-opt")


def gpu_link() -> None:
    _run("gpu-link")
