"""Has a chip's matrix instruction make many sums of products, each with one row of its operands."""

import numpy as np
from on_registers import as_factor, as_sums, describe, in_core_matrices, names, run

# The bits of exponent and of fraction.
FORMATS = {"f32": (8, 23), "tf32": (8, 23), "bf16": (8, 7), "f16": (5, 10), "e5m2": (5, 2), "e4m3": (4, 3)}


def value_of(bits, name):
    """For finite numbers."""
    exponent_bits, fraction_bits = FORMATS[name]
    bits = bits.astype(np.int64)
    exponent, fraction = bits >> fraction_bits & (1 << exponent_bits) - 1, bits & (1 << fraction_bits) - 1
    steps = np.where(exponent > 0, fraction + (1 << fraction_bits), fraction)
    power = np.maximum(exponent, 1) - (1 << exponent_bits - 1) + 1 - fraction_bits
    return np.where(bits >> exponent_bits + fraction_bits, -1, 1) * np.ldexp(steps.astype(float), power)


def dots(chip, instruction, factor, total, a, b, c):
    """The bits of `c` plus the sum of each row of `a` times that of `b`. Those are bits too, with 32 bytes in a row,
    and a multiple of eight rows. Each block makes eight of the sums, on its result's diagonal."""
    blocks, depth, diagonal = len(c) // 8, a.shape[1], np.arange(8)
    left = np.zeros((blocks, 16, 32), np.uint8)
    left[:, :8] = a.view(np.uint8).reshape(blocks, 8, 32)
    right = b.view(np.uint8).reshape(blocks, 8, 32)
    start = np.zeros((blocks, 16, 8), c.dtype)
    start[:, diagonal, diagonal] = c.reshape(blocks, 8)
    sums = as_sums(start).view(np.uint32)
    d = names(6, sums.shape[-1])
    registers = np.concatenate([as_factor(left), as_factor(right), sums], axis=-1)
    if instruction == "mma":
        types = f"{total}.{factor}.{factor}.{total}"
        got = run(
            chip, f"mma.sync.aligned.m16n8k{depth}.row.col.{types} {d}, {names(0, 4)}, {names(4, 2)}, {d};", registers
        )
    else:
        got = run(
            chip, warpgroup_product(depth, total, factor, d), np.tile(registers, (1, 4, 1)), in_core_matrices(right)
        )
    results = np.ascontiguousarray(got[:, :32, 6:]).view(c.dtype)
    return results[:, 4 * diagonal + diagonal // 2, diagonal % 2].reshape(-1)


def warpgroup_product(depth, total, factor, d):
    """A is in the first four registers, and B in the tile."""
    product = f"m64n8k{depth}.{total}.{factor}.{factor} {d}, {names(0, 4)}, %b, %yes, 1, 1{', 0' * (depth == 16)}"
    return f"""{describe("%b", 0, 32)}
      wgmma.fence.sync.aligned; // registers
      wgmma.mma_async.sync.aligned.{product};
      wgmma.commit_group.sync.aligned;
      wgmma.wait_group.sync.aligned 0;"""
