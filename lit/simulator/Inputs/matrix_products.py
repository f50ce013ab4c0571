"""Multiplies matrices with `gpu.subgroup_mma_*` on each CHIP, against numpy: matrix_products.py CHIP..."""

import itertools
import sys

import numpy as np
from launching import expect, launch, write

NUMPY = {"f16": np.float16, "f32": np.float32, "i8": np.int8, "i32": np.int32}
rng = np.random.default_rng(1)


def load(name, rows, columns, stored, element, role, is_transposed):
    shape = (columns, rows) if is_transposed else (rows, columns)
    memref, matrix = (
        f"memref<{shape[0]}x{shape[1]}x{stored}>",
        f'!gpu.mma_matrix<{rows}x{columns}x{element}, "{role}Op">',
    )
    flags = f"leadDimension = {shape[1]} : index" + (", transpose" if is_transposed else "")
    return (
        memref,
        matrix,
        f"%{role} = gpu.subgroup_mma_load_matrix %{name}[%c0, %c0] {{{flags}}} : {memref} -> {matrix}",
    )


def check(chip, m, n, k, factor, total, transposes):
    element = "si8" if factor == "i8" else factor
    a = load("a", m, k, factor, element, "A", transposes[0])
    b = load("b", k, n, factor, element, "B", transposes[1])
    c = load("c", m, n, total, total, "C", False)
    source = f"""gpu.module @products {{
      gpu.func @product(%a: {a[0]}, %b: {b[0]}, %c: {c[0]}) kernel {{
        %c0 = arith.constant 0 : index
        {a[2]}
        {b[2]}
        {c[2]}
        %D = gpu.subgroup_mma_compute %A, %B, %C : {a[1]}, {b[1]} -> {c[1]}
        %twice = gpu.subgroup_mma_elementwise {"addi" if total == "i32" else "addf"} %D, %D : ({c[1]}, {c[1]}) -> {c[1]}
        gpu.subgroup_mma_store_matrix %twice, %c[%c0, %c0] {{leadDimension = {n} : index}} : {c[1]}, {c[0]}
        gpu.return
      }}
    }}"""
    left, right, start = (rng.integers(-4, 5, shape) for shape in ((m, k), (k, n), (m, n)))
    factors = [
        (it.T if flag else it).astype(NUMPY[factor], order="C")
        for it, flag in zip((left, right), transposes, strict=True)
    ]
    block = 64 if chip.startswith("gfx9") else 32
    *_, got = launch(write("product.mlir", source), chip, *factors, start.astype(NUMPY[total]), block=block)
    expect(f"{m}x{n}x{k} {factor} to {total} {transposes} on {chip}", got, 2 * (left @ right + start))


for chip in sys.argv[1:]:
    for transposes in itertools.product((False, True), repeat=2):
        check(chip, 16, 16, 16, "f16", "f32", transposes)
    if chip.startswith("sm_"):
        check(chip, 16, 16, 16, "f16", "f16", (False, True))
        check(chip, 32, 8, 16, "f16", "f32", (False, False))
        check(chip, 8, 32, 16, "f16", "f32", (True, False))
        check(chip, 16, 16, 16, "i8", "i32", (False, False))
