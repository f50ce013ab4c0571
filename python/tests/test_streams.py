"""Calls as a guest of a framework, on stand-ins for both drivers, which record their calls."""

import ctypes
import gc
import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
from programs import DOUBLING, ROOT, kernel, run_script

import gpu_opt

CURRENT_STREAM = 55
DLPACK_KINDS = {"cuda": 2, "hip": 10}


class DeviceTensor:
    """Says that a numpy array is on the first CUDA device, and notes the stream that it is asked for."""

    def __init__(self, array):
        self.array = array

    def __dlpack_device__(self):
        return 2, 0

    def __dlpack__(self, *, stream, max_version=None):
        self.stream = stream
        return self.array.__dlpack__(max_version=max_version)


class TorchStream:
    cuda_stream = 77


class DLTensor(ctypes.Structure):
    _fields_ = [
        ("data", ctypes.c_void_p),
        ("device", ctypes.c_int32 * 2),
        ("ndim", ctypes.c_int32),
        ("dtype", ctypes.c_uint8 * 4),
        ("shape", ctypes.c_void_p),
        ("strides", ctypes.c_void_p),
        ("byte_offset", ctypes.c_uint64),
    ]


@ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.py_object, ctypes.POINTER(DLTensor))
def describe(tensor, out):
    out[0] = DLTensor(tensor.array.ctypes.data, (tensor.kind, 0), 1, (2, 32, 1, 0), tensor.shape.ctypes.data)
    return 0


@ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.c_int32, ctypes.c_int32, ctypes.POINTER(ctypes.c_size_t))
def current_stream(kind, ordinal, out):
    out[0] = CURRENT_STREAM
    return 0


# Version 1.0, no earlier table, and the last two of the five functions.
TABLE = (ctypes.c_void_p * 7)(1, 0, 0, 0, 0, *(ctypes.cast(it, ctypes.c_void_p) for it in (describe, current_stream)))
CAPSULE_NAME = b"dlpack_exchange_api"
new_capsule = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.c_void_p, ctypes.c_char_p, ctypes.c_void_p)


class FrameworkTensor:
    """Four floats on a GPU, of a library that has DLPack's exchange API."""

    __dlpack_c_exchange_api__ = new_capsule(("PyCapsule_New", ctypes.pythonapi))(TABLE, CAPSULE_NAME, None)

    def __init__(self, backend):
        self.kind = DLPACK_KINDS[backend]
        self.array = np.zeros(4, "f4")
        self.shape = np.array([4])


@dataclass
class Driver:
    backend: str
    file: Path
    log: Path

    def calls(self):
        """Those since the last time, without a launch's details."""
        lines = self.log.read_text().splitlines()
        self.log.write_text("")
        return [
            f"launch on {line.split(' on ')[1].split(':')[0]}" if line.startswith("launch") else line for line in lines
        ]

    def capture(self, stream):
        ctypes.CDLL(self.file).stand_in_capture(ctypes.c_size_t(stream))


def stand_in(backend, folder, monkeypatch, *flags):
    name = backend.upper()
    driver = Driver(backend, folder / "driver.so", folder / "log")
    flags = [
        *flags,
        "-shared",
        "-fPIC",
        "-w",
        f"-D{name}",
        f'-DLOG="{driver.log}"',
        "-I",
        os.environ[f"{name}_HEADERS"],
    ]
    subprocess.run(["clang", *flags, ROOT / "runtime/tests/stand_in.cpp", "-o", driver.file], check=True)
    monkeypatch.setenv(f"GPU_OPT_{name}_DRIVER", str(driver.file))
    monkeypatch.setenv("STAND_IN_SIZES", "8")
    return driver


@pytest.fixture(params=["cuda", "hip"])
def driver(request, tmp_path, monkeypatch):
    return stand_in(request.param, tmp_path, monkeypatch)


@pytest.fixture
def cuda(tmp_path, monkeypatch):
    return stand_in("cuda", tmp_path, monkeypatch)


@pytest.fixture
def hip(tmp_path, monkeypatch):
    return stand_in("hip", tmp_path, monkeypatch)


def compiled(driver, body=""):
    loaded = gpu_opt.Device(driver.backend).compile(kernel("%x: memref<4xf32>", body), bare_pointers=True)["k"]
    driver.calls()
    return loaded


def test_a_tensor_on_the_device_is_used_in_place_on_its_stream(cuda):
    tensor = DeviceTensor(np.zeros(4, "f4"))
    loaded = compiled(cuda)
    loaded.launch(2, 4, tensor, stream=TorchStream())
    address = tensor.array.ctypes.data.to_bytes(8, "little").hex()
    assert cuda.log.read_text().splitlines() == [f"launch 2 as 2,1,1 x 4,1,1 + 0 on 77: {address}"]
    assert tensor.stream == 77


def test_a_launch_goes_on_the_frameworks_current_stream_and_does_not_wait(driver):
    loaded = compiled(driver)
    loaded.launch(1, 4, FrameworkTensor(driver.backend))
    assert driver.calls() == ["launch on 55"]


def test_a_read_only_tensor_goes_only_to_a_kernel_that_leaves_it(cuda):
    array = np.zeros(4, "f4")
    array.flags.writeable = False
    read = '%v = memref.load %x[%i] : memref<4xf32>\ngpu.printf "%f", %v : f32\n'
    compiled(cuda, read).launch(1, 4, DeviceTensor(array))
    with pytest.raises(gpu_opt.Error, match="argument 1 .* read-only"):
        compiled(cuda, read + "memref.store %v, %x[%i] : memref<4xf32>").launch(1, 4, DeviceTensor(array))


def test_nothing_frees_or_waits_while_a_graph_is_captured(driver):
    device = gpu_opt.Device(driver.backend)
    module = device.compile(DOUBLING)
    double = module["doubled"]
    garbage = [device.empty(4, "f4"), compiled(driver)]
    double(FrameworkTensor(driver.backend))
    driver.calls()
    driver.capture(CURRENT_STREAM)
    result, _ = double(FrameworkTensor(driver.backend))
    del garbage, result
    gc.collect()
    with pytest.raises(gpu_opt.Error, match="host's memory cannot be captured"):
        double(np.zeros(4, "f4"), stream=CURRENT_STREAM)
    assert driver.calls() == ["alloc 16 on 55", "launch on 55", "alloc 16 on 55", "copy 16 on 55", "free on 55"]
    driver.capture(0)
    device.synchronize()
    assert driver.calls().count("free") == 3


def test_the_current_device_stays_as_it_was(driver):
    current = ctypes.CDLL(driver.file).stand_in_current_device
    before = current()
    device = gpu_opt.Device(f"{driver.backend}:1")
    device.compile(DOUBLING)["doubled"](np.zeros(4, "f4"))
    device.synchronize()
    assert current() == before and "sync device 1" in driver.calls()


def test_a_buffer_describes_itself_to_other_libraries(cuda):
    buffer = gpu_opt.Device("cuda").empty((4, 6), "i2")[1:, ::2]
    expected = {"version": 3, "shape": (3, 3), "strides": (12, 4), "typestr": "<i2", "data": (buffer.address, False)}
    assert buffer.__cuda_array_interface__ == expected and buffer.__dlpack_device__() == (2, 0)


def test_a_launch_is_timed_by_the_drivers_events(cuda):
    # The stand-in puts a millisecond between events.
    assert compiled(cuda).time(1, 4, np.zeros(4, "f4")) == pytest.approx(0.001)


def test_memory_on_a_gpu_is_refused_elsewhere(simulator):
    with pytest.raises(gpu_opt.Error, match="argument 1 .* is on cuda:0"):
        simulator.compile(kernel("%x: memref<4xf32>", ""))["k"].launch(1, 4, DeviceTensor(np.zeros(4, "f4")))


def test_the_hip_runtime_that_is_loaded_is_the_one_used(hip, monkeypatch):
    frameworks = hip.file.rename(hip.file.with_name("libamdhip64.so.99"))
    monkeypatch.delenv("GPU_OPT_HIP_DRIVER")
    run_script(
        f"import ctypes, gpu_opt\nctypes.CDLL({str(frameworks)!r})\nassert 'stand-in' in gpu_opt.Device('hip').name"
    )


ASSERTING = """gpu.module @m { gpu.func @fails(%holds: i1) kernel {
  cf.assert %holds, "it does not"
  gpu.return } }"""


def test_a_failed_assertion_on_hip_is_an_error_and_no_abort(hip):
    device = gpu_opt.Device("hip")
    with pytest.raises(gpu_opt.Error, match="failed an assertion"):
        device.compile(ASSERTING)["fails"].launch(1, 1, False)
    device.synchronize()


def test_hip_is_asked_for_its_largest_stack_if_a_kernels_is_dynamic(hip):
    body = """%array = memref.alloca(%n) : memref<?xindex>
        memref.store %n, %array[%i] : memref<?xindex>
        %first = memref.load %array[%n] : memref<?xindex>
        gpu.printf "%ld", %first : index"""
    gpu_opt.Device("hip").compile(kernel("%n: index", body))["k"]
    assert "stacks of 16384" in hip.calls()


def test_a_generic_object_needs_rocm_6_4(tmp_path, monkeypatch):
    stand_in("hip", tmp_path, monkeypatch, "-DVERSION=60342131")
    generic = gpu_opt.compile(kernel("", ""), targets="gfx9-4-generic").objects[0]
    with pytest.raises(gpu_opt.Error, match="needs a driver for ROCm 6.4, and this one is for ROCm 6.3"):
        gpu_opt.Device("hip").load(generic)


def test_a_kernel_gets_the_devices_address_of_registered_memory(hip):
    source = """func.func @main() {
      %c1 = arith.constant 1 : index
      %x = memref.alloc() : memref<4xindex>
      %unranked = memref.cast %x : memref<4xindex> to memref<*xindex>
      gpu.host_register %unranked : memref<*xindex>
      gpu.launch blocks(%b, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
                 threads(%t, %ty, %tz) in (%sx = %c1, %sy = %c1, %sz = %c1) {
        memref.store %b, %x[%t] : memref<4xindex>
        gpu.terminator
      }
      return }"""
    gpu_opt.Device("hip").compile(source, bare_pointers=True)["main"]()
    # The stand-in maps all registered memory to 0xd000.
    assert ": 00d0000000000000" in hip.log.read_text()
