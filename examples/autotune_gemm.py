"""Finds the best tiles for a matrix product: compiles every variant, checks each against numpy, and ranks them.

A GPU ranks them by time. The simulator has no clock, so there they are ranked by the instructions executed.
"""

import argparse
import itertools
from typing import NamedTuple

import numpy as np

import gpu_opt


class Tiles(NamedTuple):
    """A block makes `side` x `side` of the product, `depth` terms at a time. A thread makes `own` x `own` of that."""

    side: int
    depth: int
    own: int

    def __str__(self) -> str:
        return f"{self.side} x {self.side} by {self.depth}, {self.own} x {self.own} for each thread"


def gemm(size: int, tiles: Tiles) -> str:
    side, depth, own = tiles
    threads = side // own
    matrix, part, run = f"memref<{size}x{size}xf32>", f"vector<{own}x{own}xf32>", f"vector<{own}xf32>"
    tile = f"memref<{depth}x{side}xf32, #gpu.address_space<workgroup>>"
    return f"""
    gpu.module @kernels {{
      gpu.func @gemm(%a: {matrix}, %b: {matrix}, %c: {matrix}) workgroup(%left: {tile}, %right: {tile}) kernel
          attributes {{known_block_size = array<i32: {threads}, {threads}, 1>}} {{
        %x = gpu.thread_id x
        %y = gpu.thread_id y
        %bx = gpu.block_id x
        %by = gpu.block_id y
        %zero = arith.constant dense<0.0> : {part}
        %row = affine.apply affine_map<(y) -> (y * {own})>(%y)
        %column = affine.apply affine_map<(x) -> (x * {own})>(%x)
        %first = affine.apply affine_map<(x, y) -> (y * {threads} + x)>(%x, %y)
        %count = arith.constant {side * depth} : index
        %stride = arith.constant {threads * threads} : index
        %sum = affine.for %start = 0 to {size} step {depth} iter_args(%before = %zero) -> {part} {{
          scf.for %n = %first to %count step %stride {{
            %k = affine.apply affine_map<(n) -> (n floordiv {side})>(%n)
            %along = affine.apply affine_map<(n) -> (n mod {side})>(%n)
            %term = arith.addi %start, %k : index
            %i = affine.apply affine_map<(b, n) -> (b * {side} + n)>(%by, %along)
            %j = affine.apply affine_map<(b, n) -> (b * {side} + n)>(%bx, %along)
            %p = memref.load %a[%i, %term] : {matrix}
            %q = memref.load %b[%term, %j] : {matrix}
            memref.store %p, %left[%k, %along] : {tile}
            memref.store %q, %right[%k, %along] : {tile}
          }}
          gpu.barrier
          %after = affine.for %k = 0 to {depth} iter_args(%partial = %before) -> {part} {{
            %p = vector.load %left[%k, %row] : {tile}, {run}
            %q = vector.load %right[%k, %column] : {tile}, {run}
            %more = vector.outerproduct %p, %q, %partial : {run}, {run}
            affine.yield %more : {part}
          }}
          gpu.barrier
          affine.yield %after : {part}
        }}
        %i = affine.apply affine_map<(b, n) -> (b * {side} + n)>(%by, %row)
        %j = affine.apply affine_map<(b, n) -> (b * {side} + n)>(%bx, %column)
        vector.store %sum, %c[%i, %j] : {matrix}, {part}
        gpu.return
      }}
    }}"""


def cost(name: str, compiled: gpu_opt.Object, size: int, tiles: Tiles) -> float:
    """Runs a variant on a device of its own, so that the counts are its alone."""
    is_simulated = name.startswith("sim:")
    device = gpu_opt.Device(name, stats=is_simulated)
    kernel, grid, block = device.load(compiled)["gemm"], [size // tiles.side] * 2, [tiles.side // tiles.own] * 2
    a, b, c = np.random.default_rng(1).standard_normal((3, size, size), np.float32)
    kernel.launch(grid, block, a, b, c)
    np.testing.assert_allclose(c, a @ b, atol=1e-5 * size)
    return float(device.stats()[0]["instructions"] if is_simulated else kernel.time(grid, block, a, b, c))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="sim:gfx942", help="such as cuda, hip or sim:sm_80")
    parser.add_argument("--size", type=int, default=128, help="of the matrices: a multiple of 64")
    parser.add_argument("--quick", action="store_true", help="try only a few variants")
    options = parser.parse_args()

    choices = ([16, 64], [8], [2, 4]) if options.quick else ([16, 32, 64], [8, 16, 32], [2, 4, 8])
    variants = [Tiles(*choice) for choice in itertools.product(*choices)]
    target = gpu_opt.Device(options.device).target
    sources = [gemm(options.size, tiles) for tiles in variants]
    outcomes = gpu_opt.compile_many(sources, targets=target, bare_pointers=True, assume=["aligned", "noalias"])

    costs = {}
    for tiles, outcome in zip(variants, outcomes, strict=True):
        if isinstance(outcome, gpu_opt.Error):
            print(f"{tiles}: {outcome.diagnostics[0].message}")
        elif outcome.objects[0].kernels[0].spills:
            print(f"{tiles}: spills")
        else:
            costs[tiles] = cost(options.device, outcome.objects[0], options.size, tiles)
            print(f"{tiles}: {outcome.objects[0].kernels[0].registers} registers, cost {costs[tiles]:g}")
    print(f"best: {min(costs, key=costs.__getitem__)}")


if __name__ == "__main__":
    main()
