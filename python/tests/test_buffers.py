"""Views of buffers, their export, and tensor maps of them."""

import gc

import numpy as np
import pytest
from programs import ROOT

import gpu_opt


def random_key(rng, shape):
    def part(size):
        start, stop = rng.integers(-size - 1, size + 2, 2).tolist()
        return [int(rng.integers(-size, size)), slice(start, stop), slice(start, None, -2), slice(None, stop, 2)]

    return tuple(part(size)[rng.integers(4)] for size in shape[: rng.integers(len(shape) + 1)])


def test_a_view_reads_and_writes_what_numpys_does(device):
    rng = np.random.default_rng(3)
    for _ in range(60):
        expected = np.arange(60, dtype="i2").reshape(3, 4, 5)
        buffer = device.upload(expected)
        key = random_key(rng, expected.shape)
        np.testing.assert_array_equal(buffer[key].numpy(), expected[key])
        expected[key] = -expected[key]
        buffer[key].copy_from(expected[key])
        np.testing.assert_array_equal(buffer.numpy(), expected)
    with pytest.raises(gpu_opt.Error, match="indexed by"):
        buffer[[0, 1]]
    with pytest.raises(IndexError):
        buffer[3]


def test_an_export_shares_the_memory_and_keeps_it():
    buffer = gpu_opt.Device("cpu").upload(np.arange(6.0))
    view = np.from_dlpack(buffer[::-2])
    view[0] = -1
    assert buffer.numpy()[5] == -1
    del buffer
    gc.collect()
    assert view.tolist() == [-1, 3, 1]


def test_the_simulators_memory_is_exported_only_as_a_copy(simulator):
    buffer = simulator.upload(np.arange(3.0))
    assert np.from_dlpack(buffer, device="cpu").tolist() == [0, 1, 2]
    with pytest.raises(BufferError):
        buffer.__dlpack__()


TILE = ROOT / "examples/tile.mlir"


def test_a_tensor_map_of_a_view_copies_its_tile():
    device = gpu_opt.Device("sim:sm_90a")
    x = np.arange(64 * 64, dtype="f4").reshape(64, 64)
    out = np.zeros(32, "f4")
    device.compile(TILE)["diagonal"].launch(1, 32, device.tensor_map(device.upload(x)[8:, 4:], box=(32, 32)), out)
    np.testing.assert_array_equal(out, x[8:, 4:].diagonal()[:32])


@pytest.mark.parametrize(
    ("view", "box", "swizzle", "why"),
    [
        (np.s_[:, 1:], (32, 32), None, "multiple of 16"),
        (np.s_[:, ::2], (32, 32), None, "rows without gaps"),
        (np.s_[:], (32,), None, "box of as many sizes"),
        (np.s_[:], (32, 3), None, "multiple of 16 bytes"),
        (np.s_[:], (300, 32), None, "1 to 256"),
        (np.s_[:], (-1, 32), None, "cannot have the box"),
        (np.s_[:], (32, 32), 48, "no such"),
        (np.s_[:], (32, 32), 128, "swizzle is of 128 bytes, and must be of 0"),
        (np.s_[:], (64, 32), None, "does not fit the tile"),
    ],
)
def test_a_tensor_map_that_breaks_a_rule_is_refused(view, box, swizzle, why):
    device = gpu_opt.Device("sim:sm_90a")
    x = device.upload(np.zeros((64, 64), "f4"))
    with pytest.raises(gpu_opt.Error, match=why):
        device.compile(TILE)["diagonal"].launch(1, 32, device.tensor_map(x[view], box, swizzle), np.zeros(32, "f4"))
