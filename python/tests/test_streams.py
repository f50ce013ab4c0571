"""Launches on a stand-in for NVIDIA's driver, which records its calls."""

import os
import subprocess

import numpy as np
import pytest
from programs import ROOT, kernel

import gpu_opt


class DeviceTensor:
    """Says that a numpy array is on the first CUDA device, and notes the stream that it is asked for."""

    def __init__(self, array):
        self.array = array

    def __dlpack_device__(self):
        return 2, 0

    def __dlpack__(self, *, stream, max_version=None):
        self.stream = stream
        return self.array.__dlpack__()


class TorchStream:
    cuda_stream = 77


@pytest.fixture
def log(tmp_path, monkeypatch):
    flags = ["-shared", "-fPIC", "-w", "-DCUDA", f'-DLOG="{tmp_path}/log"', "-I", os.environ["CUDA_HEADERS"]]
    subprocess.run(["clang", *flags, ROOT / "runtime/tests/stand_in.cpp", "-o", tmp_path / "driver.so"], check=True)
    monkeypatch.setenv("GPU_OPT_CUDA_DRIVER", str(tmp_path / "driver.so"))
    monkeypatch.setenv("STAND_IN_SIZES", "8")
    return tmp_path / "log"


def compiled(log):
    loaded = gpu_opt.Device("cuda").compile(kernel("%x: memref<4xf32>", ""), bare_pointers=True)["k"]
    log.write_text("")
    return loaded


def test_a_tensor_on_the_device_is_used_in_place_on_its_stream(log):
    loaded, tensor = compiled(log), DeviceTensor(np.zeros(4, "f4"))
    loaded.launch(2, 4, tensor, stream=TorchStream())
    address = tensor.array.ctypes.data.to_bytes(8, "little").hex()
    assert log.read_text().splitlines() == [f"launch 2 as 2,1,1 x 4,1,1 + 0 on 77: {address}"]
    assert tensor.stream == 77


def test_a_launch_is_timed_by_the_drivers_events(log):
    # The stand-in puts a millisecond between events.
    assert compiled(log).time(1, 4, np.zeros(4, "f4")) == pytest.approx(0.001)


def test_memory_on_a_gpu_is_refused_elsewhere(simulator):
    with pytest.raises(gpu_opt.Error, match="argument 1 .* is on cuda:0"):
        simulator.compile(kernel("%x: memref<4xf32>", ""))["k"].launch(1, 4, DeviceTensor(np.zeros(4, "f4")))
