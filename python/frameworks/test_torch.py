"""Kernels and host functions with the real torch, on the CPU device and the simulator."""

import pytest
import torch
from programs import DOUBLING, ROOT, kernel

import gpu_opt

CPU = gpu_opt.Device("cpu")
SAXPY = CPU.compile(ROOT / "examples/saxpy.mlir")["saxpy_kernel"]


def test_a_parameter_is_an_array_like_any_other():
    x = torch.nn.Parameter(torch.ones(4))
    y = torch.zeros(4)
    SAXPY.launch(1, 256, x, y, 2.0)
    torch.testing.assert_close(y, torch.tanh(2 * x.detach()))


def test_tensors_come_through_the_exchange_api(monkeypatch):
    monkeypatch.setattr(torch.Tensor, "__dlpack__", None)
    x = torch.arange(8, dtype=torch.bfloat16)[::2]
    body = "%v = memref.load %x[%i] : TYPE\n%w = arith.negf %v : bf16\nmemref.store %w, %x[%i] : TYPE"
    CPU.compile(kernel("%x: TYPE", body).replace("TYPE", "memref<?xbf16>"))["k"].launch(1, 4, x)
    assert x.tolist() == [0, -2, -4, -6]


def test_a_negated_view_is_refused():
    with pytest.raises(gpu_opt.Error, match="argument 1 .* negated"):
        SAXPY.launch(1, 256, torch._neg_view(torch.ones(4)), torch.zeros(4), 2.0)


def test_torch_shares_a_buffers_memory():
    buffer = CPU.upload(torch.arange(6.0).numpy())
    torch.from_dlpack(buffer[2:])[0] = -1
    assert buffer.numpy().tolist() == [0, 1, -1, 3, 4, 5]


@pytest.mark.parametrize("backend", ["aot_eager", "inductor"])
def test_a_kernel_is_an_operator_that_is_traced(backend):
    saxpy = gpu_opt.torch_op(f"test::saxpy_{backend}", SAXPY, grid=lambda x, y, a: (len(x) + 255) // 256, block=256)

    @torch.compile(fullgraph=True, backend=backend)
    def model(x):
        y = x + 1
        saxpy(x * 3, y, 0.5)
        return y * 2

    for size in (5, 300):
        x = torch.linspace(-1, 1, size)
        torch.testing.assert_close(model(x), 2 * torch.tanh(2.5 * x + 1))
    torch.library.opcheck(saxpy, (torch.ones(3), torch.ones(3), 2.0))


@pytest.mark.parametrize("name", ["cpu", "sim:sm_80"])
@pytest.mark.parametrize("shapes", [None, lambda x: [x.shape, ()]])
def test_a_host_function_is_an_operator_that_is_traced(name, shapes):
    function = gpu_opt.Device(name).compile(DOUBLING)["doubled"]
    double = gpu_opt.torch_op(f"test::double_{name[:3]}_{shapes is None}", function, result_shapes=shapes)

    def model(x):
        doubled, count = double(x + 1)
        return doubled.sum() + count

    torch.compiler.reset()
    assert torch.compile(model, fullgraph=True, backend="aot_eager")(torch.arange(3.0)) == 15
    with pytest.raises(gpu_opt.Error, match="too long"):
        double(torch.zeros(9))
