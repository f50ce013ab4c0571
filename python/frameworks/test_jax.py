"""Kernels and host functions with the real JAX, on the CPU device and the simulator."""

import io

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from programs import DOUBLING, ROOT

import gpu_opt


@pytest.mark.parametrize("name", ["cpu", "sim:gfx942"])
def test_a_kernel_runs_inside_jit_and_leaves_its_operands(name):
    kernel = gpu_opt.Device(name).compile(ROOT / "examples/saxpy.mlir")["saxpy_kernel"]
    saxpy = gpu_opt.jax_function(kernel, grid=lambda x, y, a: (x.size + 255) // 256, block=256)
    model = jax.jit(lambda x, y, a: saxpy(x, saxpy(x, y, 2.0), a) + y)
    x = jnp.linspace(-1, 1, 300)
    y = jnp.ones(300)
    np.testing.assert_allclose(model(x, y, 0.5), np.tanh(0.5 * x + np.tanh(2 * x + 1)) + 1, atol=1e-6)
    assert (y == 1).all()
    rows = jax.vmap(lambda row: saxpy(row, row, 1.0))(x.reshape(3, 100))
    np.testing.assert_allclose(rows.ravel(), np.tanh(2 * x), atol=1e-6)
    with pytest.raises(gpu_opt.Error, match="argument 1 .* must be float32"):
        model(jnp.ones(3, "i4"), y, 0.5)


def test_a_host_function_runs_inside_jit_and_its_failure_is_an_exception():
    function = gpu_opt.Device("cpu").compile(DOUBLING)["doubled"]
    double = jax.jit(gpu_opt.jax_function(function, result_shapes=lambda x: [x.shape, ()]))
    with jax.enable_x64():
        with pytest.raises(jax.errors.JaxRuntimeError, match="assertion failed: too long"):
            double(jnp.zeros(9, "f4"))[0].block_until_ready()
        doubled, count = double(jnp.arange(3, dtype="f4"))
    assert (doubled.tolist(), count.item()) == ([0, 2, 4], 3)


def test_a_module_of_jaxlibs_mlir_goes_in_as_text_and_its_bytecode_names_its_writer():
    from jax.interpreters import mlir
    from jaxlib.mlir import ir

    with mlir.make_ir_context():
        module = ir.Module.parse("func.func @same(%x: i32) -> i32 { return %x : i32 }")
        assert gpu_opt.Device("cpu").compile(module)["same"](3) == 3
    bytecode = io.BytesIO()
    jax.jit(jnp.sin).lower(1.0).compiler_ir().operation.write_bytecode(bytecode)
    with pytest.raises(gpu_opt.Error, match="(?s)is bytecode from .*print text"):
        gpu_opt.compile(bytecode.getvalue(), targets="gfx942")
