"""Runs kernels on numpy's arrays through `gpu-opt launch`, in the current folder."""

import subprocess
from pathlib import Path

import numpy as np


class ReportError(Exception):
    """What a launch that has failed says."""


def launch(file, chip, *arguments, grid=1, block=32, flags=()):
    """Returns each array as the kernel has left it. Any other argument is a word of the command."""
    words, arrays = [], []
    for number, argument in enumerate(arguments):
        if isinstance(argument, np.ndarray):
            arrays.append(f"{number}.npy")
            np.save(arrays[-1], argument)
        words.append(arrays[-1] if isinstance(argument, np.ndarray) else argument)
    shape = [f"--grid={grid}", f"--block={block}"]
    command = ["gpu-opt", "launch", file, f"--device=sim:{chip}", *shape, "--out-dir=after", *flags, *words]
    done = subprocess.run(command, stderr=subprocess.PIPE, text=True)
    if done.returncode != 0:
        raise ReportError(done.stderr)
    return [np.load(f"after/{name}") for name in arrays]


def write(name, text):
    Path(name).write_text(text)
    return name


def expect(label, got, expected):
    np.testing.assert_array_equal(got, expected, err_msg=label)
    print(f"{label} is right")


def expect_report(words, attempt):
    try:
        attempt()
    except ReportError as report:
        assert words in str(report), f"expected `{words}` in {report}"
        print(f"`{words}` is reported")
    else:
        raise AssertionError(f"`{words}` is not reported")
