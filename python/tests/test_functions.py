"""Host functions, called with arrays and numbers."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import ml_dtypes
import numpy as np
import pytest
from programs import DOUBLING

import gpu_opt


@pytest.mark.parametrize("size", [0, 1, 5])
def test_results_are_on_the_host_if_every_array_is(device, size):
    x = np.arange(size, dtype="f4")
    doubled, count = device.compile(DOUBLING)["doubled"](x)
    assert isinstance(doubled, np.ndarray) and count == size
    np.testing.assert_array_equal(doubled, 2 * x)


def test_results_stay_on_the_device_with_its_buffers(device):
    double = device.compile(DOUBLING)["doubled"]
    once, _ = double(device.upload(np.arange(6, dtype="f4"))[2:])
    twice, _ = double(once)
    assert isinstance(twice, gpu_opt.Buffer) and twice.numpy().tolist() == [8, 12, 16, 20]


def test_a_failed_assertion_is_an_error_at_its_line_and_the_next_call_works(device):
    double = device.compile(DOUBLING)["doubled"]
    with pytest.raises(gpu_opt.Error, match="assertion failed: too long") as failure:
        double(np.zeros(9, "f4"))
    assert "cf.assert" in DOUBLING.splitlines()[failure.value.diagnostics[0].location.line - 1]
    assert double(np.ones(2, "f4"))[0].tolist() == [2, 2]


def test_a_failed_call_frees_what_it_has_allocated():
    source = """func.func @leak(%size: index) {
      %on_device = gpu.alloc (%size) : memref<?xi8>
      %on_host = memref.alloc(%size) : memref<?xi8>
      %one = arith.constant 1 : i8
      gpu.memset %on_device, %one : memref<?xi8>, i8
      gpu.memcpy %on_host, %on_device : memref<?xi8>, memref<?xi8>
      %no = arith.constant false
      cf.assert %no, "stop"
      return }"""
    script = f"""
import gpu_opt, resource
leak = gpu_opt.Device("cpu").compile({source!r})["leak"]
peaks = []
for _ in range(12):
    try: leak(32 << 20)
    except gpu_opt.Error: peaks.append(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10)
assert len(peaks) == 12 and peaks[-1] - peaks[0] < 100, peaks"""
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize(
    ("ty", "value"),
    [("i1", True), ("i8", -3), ("i24", -5), ("ui16", 65535), ("index", 1 << 40), ("i128", -(1 << 100)), ("f16", 0.5),
     ("bf16", -3.0), ("f8E4M3FN", 448.0), ("f64", 0.1), ("complex<f32>", 1 - 2j)],
)  # fmt: skip
def test_a_number_comes_back_as_it_went_in(ty, value):
    source = f"func.func @f(%a: i8, %x: {ty}, %b: i16) -> (i8, {ty}, i16) {{ return %a, %x, %b : i8, {ty}, i16 }}"
    assert gpu_opt.Device("cpu").compile(source)["f"](1, value, 2) == (1, value, 2)


VIEWS = """memref.global constant @table : memref<2xbf16> = dense<[1.5, 2.5]>
func.func @views(%x: memref<3x4xi32>) -> (memref<3xi32, strided<[4], offset: 1>>, memref<2xbf16>, memref<*xi32>) {
  %column = memref.subview %x[0, 1] [3, 1] [1, 1] : memref<3x4xi32> to memref<3xi32, strided<[4], offset: 1>>
  %table = memref.get_global @table : memref<2xbf16>
  %own = memref.alloc() {alignment = 64} : memref<2xi32>
  %seven = arith.constant 7 : i32
  linalg.fill ins(%seven : i32) outs(%own : memref<2xi32>)
  %unranked = memref.cast %own : memref<2xi32> to memref<*xi32>
  return %column, %table, %unranked : memref<3xi32, strided<[4], offset: 1>>, memref<2xbf16>, memref<*xi32>
}"""


def test_a_result_may_be_a_view_a_constant_or_the_hosts_own_memory(device):
    x = np.arange(12, dtype="i4").reshape(3, 4)
    for given in (x, device.upload(x)):
        column, table, own = map(np.asarray, device.compile(VIEWS)["views"](given))
        assert (column.tolist(), table.tolist(), own.tolist()) == ([1, 5, 9], [1.5, 2.5], [7, 7])
        assert table.dtype == ml_dtypes.bfloat16


def test_the_host_may_use_an_array_that_it_can_reach(simulator):
    source = """func.func @bump(%x: memref<f32>) {
      %old = memref.load %x[] : memref<f32>
      %new = arith.addf %old, %old : f32
      memref.store %new, %x[] : memref<f32>
      return }"""
    bump = simulator.compile(source)["bump"]
    x = np.array(3, "f4")
    bump(x)
    assert x == 6
    with pytest.raises(gpu_opt.Error, match="argument 1 .* the host uses it at line [24]"):
        bump(simulator.upload(x))


def test_threads_call_one_function_at_once(device):
    double = device.compile(DOUBLING)["doubled"]

    def outcome(size):
        try:
            return double(np.ones(size, "f4"))[0].sum()
        except gpu_opt.Error:
            return None

    sizes = [number % 11 for number in range(44)]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(outcome, sizes)) == [2 * size if size <= 8 else None for size in sizes]


def test_a_module_names_its_public_functions_and_iterates_over_its_kernels():
    module = gpu_opt.Device("cpu").compile(DOUBLING + "func.func private @hidden() { return }")
    assert (module.functions, list(module)) == (["doubled"], ["doubled_kernel"])
    assert repr(module["doubled"]) == "doubled(memref<?xf32>) -> (memref<?xf32>, index)"
    with pytest.raises(gpu_opt.Error, match="no kernel or function `hidden`"):
        module["hidden"]
