"""Runs NVIDIA's warp-wide matrix instructions against numpy.

The dense products are laid out by MLIR's `convert-vector-to-gpu`, which shares no code with the simulator. The rest
follow the figures of the PTX manual.
"""

import subprocess

import numpy as np
from launching import expect, launch, write
from on_registers import run

NUMPY = {"f16": np.float16, "f32": np.float32, "f64": np.float64, "i8": np.int8, "i32": np.int32}
SPACE = "#gpu.address_space<workgroup>"
LANES = np.arange(32)
rng = np.random.default_rng(2)


def dense(m, n, k, factor, total, instructions):
    shapes = {"a": f"{m}x{k}x{factor}", "b": f"{n}x{k}x{factor}", "c": f"{m}x{n}x{total}"}
    copies = "".join(
        f"""
        %whole_{it} = vector.load %{it}[%c0, %c0] : memref<{shapes[it]}>, vector<{shapes[it]}>
        vector.store %whole_{it}, %tile_{it}[%c0, %c0] : memref<{shapes[it]}, {SPACE}>, vector<{shapes[it]}>"""
        for it in "ab"
    )
    whole = "{in_bounds = [true, true]}"
    source = f"""gpu.module @products {{
      gpu.func @product(%a: memref<{shapes["a"]}>, %b: memref<{shapes["b"]}>, %c: memref<{shapes["c"]}>)
          workgroup(%tile_a: memref<{shapes["a"]}, {SPACE}>, %tile_b: memref<{shapes["b"]}, {SPACE}>) kernel {{
        %c0 = arith.constant 0 : index
        %no_factor = ub.poison : {factor}
        %no_sum = ub.poison : {total}
        {copies}
        gpu.barrier
        %A = vector.transfer_read %tile_a[%c0, %c0], %no_factor {whole}
          : memref<{shapes["a"]}, {SPACE}>, vector<{shapes["a"]}>
        %B = vector.transfer_read %tile_b[%c0, %c0], %no_factor {whole}
          : memref<{shapes["b"]}, {SPACE}>, vector<{shapes["b"]}>
        %C = vector.transfer_read %c[%c0, %c0], %no_sum {whole} : memref<{shapes["c"]}>, vector<{shapes["c"]}>
        %D = vector.contract {{iterator_types = ["parallel", "parallel", "reduction"], indexing_maps = [
          affine_map<(m, n, k) -> (m, k)>, affine_map<(m, n, k) -> (n, k)>, affine_map<(m, n, k) -> (m, n)>]}}
          %A, %B, %C : vector<{shapes["a"]}>, vector<{shapes["b"]}> into vector<{shapes["c"]}>
        vector.transfer_write %D, %c[%c0, %c0] {whole} : vector<{shapes["c"]}>, memref<{shapes["c"]}>
        gpu.return
      }}
    }}"""
    convert = ["gpu-opt", write("in.mlir", source), "--convert-vector-to-gpu=use-nvgpu=true", "-o", "product.mlir"]
    subprocess.run(convert, check=True)
    if factor == "f32":
        write("product.mlir", open("product.mlir").read().replace("mmaShape", "tf32Enabled, mmaShape"))
    ptx = subprocess.check_output(["gpu-opt", "product.mlir", "--target=sm_80", "--emit=asm"], text=True)
    assert all(it in ptx for it in instructions), ptx
    left, right, start = (rng.integers(-4, 5, shape) for shape in ((m, k), (n, k), (m, n)))
    arrays = [left.astype(NUMPY[factor]), right.astype(NUMPY[factor]), start.astype(NUMPY[total])]
    expect(f"{m}x{n}x{k} of {factor}", launch("product.mlir", "sm_80", *arrays)[2], left @ right.T + start)


def run_on_registers(body, registers):
    return run("sm_90", body, registers[None])[0]


def pairs(tile):
    """An 8 by 8 tile of 16-bit elements as a register: four lanes share a row, and each has two neighbours."""
    return np.ascontiguousarray(tile).view(np.uint32).reshape(32, 1)


def moves():
    tiles = rng.integers(0, 1 << 16, (2, 8, 8)).astype(np.uint16)
    body = "movmatrix.sync.aligned.m8n8.trans.b16 %v0, %v0;"
    expect("movmatrix", run_on_registers(body, pairs(tiles[0])), pairs(tiles[0].T))
    body = """mad.lo.u32 %at, %thread, 16, %tile;
      stmatrix.sync.aligned.m8n8.x2.trans.shared.b16 [%at], {%v0, %v1};
      bar.sync 0;
      mad.lo.u32 %at, %thread, 4, %tile;
      ld.shared.b32 %v0, [%at];
      ld.shared.b32 %v1, [%at+128];"""
    got = run_on_registers(body, np.hstack([pairs(it) for it in tiles]))
    expect("stmatrix", got, np.hstack([pairs(it.T) for it in tiles]))


def sparse():
    kept, right = rng.integers(-4, 5, (16, 8)).astype(np.float16), rng.integers(-4, 5, (8, 16)).astype(np.float16)
    positions = np.sort(rng.permuted(np.tile(np.arange(4), (16, 4, 1)), axis=2)[:, :, :2], axis=2)
    whole = np.zeros((16, 4, 4))
    np.put_along_axis(whole, positions, kept.reshape(16, 4, 2), axis=2)
    # The selected lane of each four has the positions of row `lane / 4` in its low half, and of eight rows on above.
    halves = (positions.reshape(16, 8) << 2 * np.arange(8)).sum(axis=1)
    metadata = np.where(LANES % 4 == 1, (halves[:8] | halves[8:] << 16)[LANES // 4], 0).astype(np.uint32)
    registers = [pairs(kept[:8]), pairs(kept[8:]), pairs(right[:, :8]), pairs(right[:, 8:]), metadata[:, None]]
    body = """mma.sp.sync.aligned.m16n8k16.row.col.f16.f16.f16.f16
      {%v5, %v6}, {%v0, %v1}, {%v2, %v3}, {%v5, %v6}, %v4, 1;"""
    got = run_on_registers(body, np.hstack([*registers, np.zeros((32, 2), np.uint32)]))
    product = (whole.reshape(16, 16) @ right.T).astype(np.float16)
    expect(
        "a sparse product",
        got[:, 5:].copy().view(np.float16),
        np.hstack([pairs(product[:8]), pairs(product[8:])]).view(np.float16),
    )


dense(16, 8, 16, "f16", "f16", ["ldmatrix", "mma.sync.aligned.m16n8k16"])
dense(16, 8, 8, "f32", "f32", ["ldmatrix", "mma.sync.aligned.m16n8k8"])
dense(16, 8, 32, "i8", "i32", ["ldmatrix", "mma.sync.aligned.m16n8k32"])
dense(8, 8, 4, "f64", "f64", ["mma.sync.aligned.m8n8k4"])
moves()
sparse()
