"""Functions on tensors, called with arrays."""

import subprocess
import sys
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest

CLASSIFIER = Path(__file__).parents[2] / "examples/classifier.mlir"
SQUARES = """func.func @main(%x: tensor<?xTYPE>) -> (tensor<?xTYPE>, tensor<?xTYPE>) {
  %y = arith.mulf %x, %x : tensor<?xTYPE>
  return %y, %x : tensor<?xTYPE>, tensor<?xTYPE> }"""


@pytest.mark.parametrize("rows", [0, 1, 70])
def test_a_model_gives_numpys_numbers_and_the_same_bits_again(device, rows):
    rng = np.random.default_rng(0)
    x, w, b = (rng.standard_normal(shape, np.float32) for shape in [(rows, 64), (64, 48), 48])
    classify = device.compile(CLASSIFIER)["main"]
    powers = np.exp(np.maximum(x.astype("f8") @ w + b, 0))
    chances = classify(x, w, b)
    np.testing.assert_allclose(chances, powers / powers.sum(1, keepdims=True), rtol=1e-4)
    assert chances.tobytes() == classify(x, w, b).tobytes()


def test_a_slice_may_start_anywhere_and_no_result_is_an_argument(device):
    whole = device.upload(np.arange(41, dtype="f4"))
    squares, same = device.compile(SQUARES.replace("TYPE", "f32"))["main"](whole[1:])
    assert squares.numpy().tolist() == [n * n for n in range(1, 41)]
    assert same.numpy().tolist() == list(range(1, 41)) and same.address != whole[1:].address


def test_an_array_of_the_hosts_may_be_read_only_or_have_gaps(device):
    x = np.arange(20).astype(ml_dtypes.bfloat16)[::2]
    x.flags.writeable = False
    squares, _ = device.compile(SQUARES.replace("TYPE", "bf16"))["main"](x)
    assert squares.tolist() == (x * x).tolist()


def test_a_call_that_fails_between_launches_leaks_nothing():
    source = """func.func @main(%size: index, %start: index) -> tensor<?xi8> {
      %one = arith.constant 1 : i8
      %true = arith.constant true
      %ones = scf.if %true -> tensor<?xi8> {
        %own = tensor.splat %one[%size] : tensor<?xi8>
        scf.yield %own : tensor<?xi8>
      } else {
        %none = tensor.empty(%size) : tensor<?xi8>
        scf.yield %none : tensor<?xi8>
      }
      %rest = tensor.extract_slice %ones[%start] [%size] [1] : tensor<?xi8> to tensor<?xi8>
      return %rest : tensor<?xi8> }"""
    script = f"""
import gpu_opt, resource
fill = gpu_opt.Device("cpu").compile({source!r})["main"]
def peak_after(calls):
    for _ in range(calls):
        fill(2**24, 0)
        try:
            fill(2**24, 1)
        except gpu_opt.Error as error:
            assert "not within its tensor" in str(error)
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
assert peak_after(2) + 100_000 > peak_after(20)
"""
    subprocess.run([sys.executable, "-c", script], check=True)
