"""Runs kernels on numpy's arrays through `gpu-opt launch`, in the current folder."""

import subprocess
from pathlib import Path

import numpy as np


def launch(file, chip, *arguments, grid=1, block=32, flags=()):
    """Returns each array as the kernel has left it. Any other argument is a word of the command."""
    words, arrays = [], []
    for number, argument in enumerate(arguments):
        if isinstance(argument, np.ndarray):
            arrays.append(f"{number}.npy")
            np.save(arrays[-1], argument)
        words.append(arrays[-1] if isinstance(argument, np.ndarray) else argument)
    shape = [f"--grid={grid}", f"--block={block}"]
    subprocess.run(
        ["gpu-opt", "launch", file, f"--device=sim:{chip}", *shape, "--out-dir=after", *flags, *words], check=True
    )
    return [np.load(f"after/{name}") for name in arrays]


def write(name, text):
    Path(name).write_text(text)
    return name


def expect(label, got, expected):
    np.testing.assert_array_equal(got, expected, err_msg=label)
    print(f"{label} is right")
