"""Runs a few lines of PTX on registers and workgroup memory that numpy fills."""

import subprocess

import numpy as np
from launching import launch, write


def kernel_of(chip, body, registers, tile_bytes):
    """Each thread has its row of registers in %v0, %v1, …, and each block its row of bytes at the address in %tile."""
    _, threads, count = registers.shape
    fence = "" if chip in ("sm_75", "sm_80", "sm_86", "sm_89") else "fence.proxy.async; // proxies"
    return f""".version 8.8
    .target {chip}
    .address_size 64
    .shared .align 1024 .b8 tile[{max(tile_bytes, 1024)}];
    .visible .entry k(.param .u64 registers, .param .u64 bytes) {{
      .reg .b32 %v<{count}>, %thread, %block, %tile, %at, %word;
      .reg .b64 %row, %from;
      .reg .pred %is_done, %yes, %no;
      setp.eq.u32 %yes|%no, 0, 0;
      mov.u32 %thread, %tid.x;
      mov.u32 %block, %ctaid.x;
      mov.u32 %tile, tile;
      shl.b32 %at, %thread, 2;
    copy:
      setp.ge.u32 %is_done, %at, {tile_bytes};
      @%is_done bra copied;
      ld.param.u64 %from, [bytes];
      mad.lo.u32 %word, %block, {tile_bytes}, %at;
      mad.wide.u32 %from, %word, 1, %from;
      ld.b32 %word, [%from];
      add.u32 %tile, %tile, %at;
      st.shared.b32 [%tile], %word;
      sub.u32 %tile, %tile, %at;
      add.u32 %at, %at, {4 * threads};
      bra copy;
    copied:
      {fence}
      bar.sync 0;
      ld.param.u64 %row, [registers];
      mad.lo.u32 %at, %block, {threads}, %thread;
      mad.wide.u32 %row, %at, {4 * count}, %row;
      {"".join(f"ld.b32 %v{n}, [%row+{4 * n}];" for n in range(count))}
      {body}
      {"".join(f"st.b32 [%row+{4 * n}], %v{n};" for n in range(count))}
      ret;
    }}"""


def run(chip, body, registers, tiles=None, flags=(), edit=lambda text: text):
    """Returns `registers`, which are by block and thread, as `body` has left them. `ptxas` must accept it too."""
    blocks, threads, _ = registers.shape
    tiles = np.zeros((blocks, 4), np.uint8) if tiles is None else np.ascontiguousarray(tiles).view(np.uint8)
    text = edit(kernel_of(chip, body, registers, tiles.size // blocks))
    subprocess.run(["ptxas", f"-arch={chip}", write("k.ptx", text), "-o", "k.cubin"], check=True)
    registers = np.ascontiguousarray(registers).view(np.uint32)
    return launch("k.ptx", chip, registers, tiles, grid=blocks, block=threads, flags=flags)[0]


def names(first, count):
    return "{" + ", ".join(f"%v{n}" for n in range(first, first + count)) + "}"


def as_factor(rows):
    """Rows of bytes as the registers of `mma.sync`: four lanes share 16 bytes of a row, and eight rows a register."""
    *batch, count, size = rows.shape
    words = np.ascontiguousarray(rows).view(np.uint32).reshape(*batch, count // 8, 8, size // 16, 4)
    return np.moveaxis(words, (-3, -1, -2, -4), (-4, -3, -2, -1)).reshape(*batch, 32, -1)


def as_sums(matrix):
    """16 by 8 numbers as those registers, in which each lane has two neighbours in each of two rows."""
    batch = matrix.shape[:-2]
    return np.ascontiguousarray(np.moveaxis(matrix.reshape(*batch, 2, 8, 4, 2), -4, -2)).reshape(*batch, 32, 4)


def in_core_matrices(rows):
    """Rows of bytes with no swizzle: each eight rows have their first 16 bytes together, and then their next."""
    *batch, count, size = rows.shape
    return np.ascontiguousarray(np.swapaxes(rows.reshape(*batch, count // 8, 8, size // 16, 16), -2, -3)).reshape(
        *batch, -1
    )


def describe(name, offset, row_bytes, more=0):
    """PTX that makes `name` the descriptor of such rows, at `offset` in the tile."""
    fields = more | (8 * row_bytes // 16) << 32 | (128 // 16) << 16
    return f""".reg .b64 {name};
      add.u32 %at, %tile, {offset}; bfe.u32 %at, %at, 4, 14;
      cvt.u64.u32 {name}, %at; or.b64 {name}, {name}, {fields};"""
