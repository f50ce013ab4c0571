"""The commands `gpu-opt` and `gpu-link`. They run in the package's own library, so that LLVM is installed once."""

import signal
import sys
from typing import NoReturn

from gpu_opt import _native


def _run(program: str) -> NoReturn:
    # Python's handler would only take a note, which nothing reads while the command runs.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    _native.run_command([program, *sys.argv[1:]])


def gpu_opt() -> NoReturn:
    _run("gpu-opt")


def gpu_link() -> NoReturn:
    _run("gpu-link")
