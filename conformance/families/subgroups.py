"""Operations across the lanes of a subgroup, and the threads of a block."""

from collections.abc import Iterator
from functools import reduce

import numpy as np
from numpy.random import Generator

from conformance.families.reducing import FLOAT_KINDS, INTEGER_KINDS, fold, reducible
from conformance.numbers import BF16, F16, F32, F64, FLOATS, I1, I8, I32, I64, INTEGERS, Array, Type, value_type
from conformance.programs import Chip, Lanes, Program, family


def add_reduction(p: Lanes, rng: Generator, size: int, kind: str, ty: Type, shape: tuple[int, ...], how: str) -> None:
    lanes, stride = size, 1
    if how == "cluster":
        lanes = 1 << int(rng.integers(0, size.bit_length()))
        stride = 1 << int(rng.integers(0, (size // lanes).bit_length()))
        how = f"cluster(size = {lanes}, stride = {stride})"
    values, text = reducible(rng, kind, ty, (p.threads, *shape)), value_type(shape, ty)
    groups, expected = np.arange(p.threads) & ~((lanes - 1) * stride), np.zeros_like(values)
    for group in np.unique(groups[p.active]):
        expected[groups == group] = fold(kind, ty, values[(groups == group) & p.active])
    result = p.value(f"gpu.subgroup_reduce {kind} {p.read(ty, values)} {how} : ({text}) -> {text}")
    label = f"{kind} {how}{'' if p.active.all() else ' diverged'}"
    p.write(label, result, ty, expected, zeros_alike="num" in kind)


@family
def subgroup_reduce(rng: Generator, chip: Chip) -> Iterator[Program]:
    size = chip.lanes
    vectors = [(I1, (5,)), (I8, (3,)), (F16, (3,)), (F32, (1,)), (I64, (2,))]
    for ty, shape in [(it, ()) for it in (I1, Type("i24", 24), *INTEGERS, *FLOATS)] + vectors:
        blocks = [(2 * size, 1, 1), (size + int(rng.integers(1, size)), 1, 1), (5, 3, 7), (8, 4, 4)]
        p = Lanes(value_type(shape, ty), blocks[rng.integers(4)], known_block=rng.random() < 0.5)
        for kind in FLOAT_KINDS if ty.fraction else INTEGER_KINDS:
            add_reduction(p, rng, size, kind, ty, shape, rng.choice(["", "uniform", "cluster"]))
            with p.only(rng.random(p.threads) < rng.choice([0.1, 0.5, 0.9])):
                add_reduction(p, rng, size, kind, ty, shape, rng.choice(["", "cluster"]))
        yield p


@family
def divergent_loop(rng: Generator, chip: Chip) -> Iterator[Program]:
    size = chip.lanes
    p = Lanes("reduce", (size + 9, 1, 1))
    turns, values = rng.integers(0, 5, p.threads), rng.integers(-99, 99, p.threads)
    count, expected, wave = p.read(I32, turns), values, np.arange(p.threads) // size
    result = p.value(f"""scf.for %n = %i0 to {count} step %i1 iter_args(%v = {p.read(I32, values)}) -> i32 : i32 {{
        %sum = gpu.subgroup_reduce add %v : (i32) -> i32
        %next = arith.subi %sum, %v : i32
        scf.yield %next : i32 }}""")
    for turn in range(4):
        sums = np.bincount(wave, expected * (turns > turn)).astype(int)[wave]
        expected = np.where(turns > turn, sums - expected, expected)
    p.write("sum", result, I32, expected)
    yield p


@family
def all_reduce(rng: Generator, _: Chip) -> Iterator[Program]:
    blocks = [(1, 1, 1), (3, 1, 1), (33, 1, 1), (63, 1, 1), (97, 1, 1), (7, 9, 1), (5, 3, 7), (1000, 1, 1), (32, 32, 1)]
    for ty, block in zip((I1, *INTEGERS, *FLOATS), rng.permutation(blocks).tolist(), strict=True):
        p = Lanes(f"{ty} {block}", tuple(block))
        for kind in FLOAT_KINDS if ty.fraction else INTEGER_KINDS:
            values = reducible(rng, kind, ty, (p.threads,))
            result = p.value(f"gpu.all_reduce {kind} {p.read(ty, values)} uniform {{}} : ({ty}) -> {ty}")
            p.write(kind, result, ty, np.full(p.threads, fold(kind, ty, values)), zeros_alike="num" in kind)
        yield p
    p = Lanes("loop", (int(rng.integers(3, 20)), 3, 3))
    expected = rng.integers(-9, 9, p.threads)
    result = p.value(f"""scf.for %n = %c0 to %c3 step %c1 iter_args(%v = {p.read(I64, expected)}) -> i64 {{
        %sum = gpu.all_reduce %v uniform {{
        ^bb0(%a: i64, %b: i64):
          %c = arith.addi %a, %b : i64
          gpu.yield %c : i64 }} : (i64) -> i64
        %next = arith.subi %sum, %v : i64
        scf.yield %next : i64 }}""")
    p.write("sum", result, I64, reduce(lambda v, _: v.sum() - v, range(3), expected))
    yield p


CARRIED = [(I32, ()), (F32, ()), (I1, ()), (I8, ()), (BF16, ()), (F64, ()), (I64, ()), (F16, (3,)), (I8, (5,))]


def add_shuffle(p: Lanes, rng: Generator, size: int, mode: str, width: int, offsets: Array) -> None:
    """Only the first `width` lanes take part. Offsets that are all alike are sometimes a constant."""
    ty, shape = CARRIED[rng.integers(len(CARRIED))]
    values, lane = ty.random(rng, (p.threads, *shape)), np.arange(p.threads) % size
    source = {"xor": lane ^ offsets, "up": lane - offsets, "down": lane + offsets, "idx": offsets}[mode]
    valid = (source >= 0) & (source < width)
    with p.only(lane < width):
        offset = f"%i{offsets[0]}" if np.ptp(offsets) == 0 else p.read(I32, offsets)
        wide = f"%i{width}" if rng.random() < 0.6 else p.read(I32, np.full(p.threads, width))
        own = p.read(ty, values)
        result = p.value(f"gpu.shuffle {mode} {own}, {offset}, {wide} : {value_type(shape, ty)}", 2)
        label = f"width {width} offset {offsets[0] if np.ptp(offsets) == 0 else 'varying'}"
        # A lane with no source gets poison, which must not reach memory.
        choices = f"{p.read(I1, valid.astype(int))}, {result}#0, {own} : {value_type(shape, ty)}"
        sources = np.arange(p.threads) - lane + source * valid
        p.write(label, p.value(f"arith.select {choices}"), ty, values[sources], valid)
        p.write(f"{label} valid", f"{result}#1", I1, valid, valid | (mode in ("up", "down")))


@family
def shuffle(rng: Generator, chip: Chip) -> Iterator[Program]:
    size = chip.lanes
    for mode in ("xor", "up", "down", "idx"):
        for name, widths in (("whole", [size] * 4), ("narrow", [1, 2, 5, 8, 16, 24, size // 2, size - 1])):
            p = Lanes(f"{mode} {name}", (size, 2, 1))
            for width in widths:
                add_shuffle(p, rng, size, mode, width, np.full(p.threads, rng.integers(width)))
                add_shuffle(p, rng, size, mode, width, rng.integers(0, width, p.threads))
            yield p
    p = Lanes("past the subgroup", (size, 1, 1))
    for mode in ("up", "down"):
        add_shuffle(p, rng, size, mode, size, np.full(size, size))
    yield p
    p = Lanes("xor of every distance", (size, 1, 1))
    for distance in range(size):
        add_shuffle(p, rng, size, "xor", size, np.full(size, distance))
    yield p


@family
def rotate_and_broadcast(rng: Generator, chip: Chip) -> Iterator[Program]:
    size = chip.lanes
    p = Lanes("rotate", (2 * size, 1, 1))
    thread = np.arange(p.threads)
    for ty, shape in CARRIED:
        width, values = 1 << int(rng.integers(size.bit_length())), ty.random(rng, (p.threads, *shape))
        offset = int(rng.integers(width))
        with p.only(thread % size < width):
            result = p.value(f"gpu.rotate {p.read(ty, values)}, {offset}, {width} : {value_type(shape, ty)}", 2)
            label, source = f"{offset} of {width}", (thread + offset) % width + thread // width * width
            p.write(label, f"{result}#0", ty, values[source])
            p.write(f"{label} valid", f"{result}#1", I1, np.ones(p.threads, int))
    yield p
    p = Lanes("broadcast", (2 * size, 1, 1))
    for ty, shape in CARRIED:
        values, text = ty.random(rng, (p.threads, *shape)), value_type(shape, ty)
        chosen = np.repeat(rng.integers(0, size, 2), size)
        active, start = (rng.random(p.threads) < 0.2) | (thread % size == chosen), thread // size * size
        with p.only(active):
            value, first = p.read(ty, values), np.repeat(active.reshape(2, size).argmax(1), size)
            for how, lane in (("first_active_lane", first), (f"specific_lane {p.read(I32, chosen)}", chosen)):
                p.write(how, p.value(f"gpu.subgroup_broadcast {value}, {how} : {text}"), ty, values[start + lane])
    yield p


@family
def identifiers(rng: Generator, chip: Chip) -> Iterator[Program]:
    size = chip.lanes
    for flags in ([], ["--index-bitwidth=32"]):
        x, y, z = rng.integers(2, 9, 3).tolist()
        p = Lanes(" ".join(["subgroup", *flags]), (x, y, z), flags=flags)
        n = np.arange(p.threads)
        wanted = {"lane_id": n % size, "subgroup_id : index": n // size, "subgroup_size : index": n * 0 + size}
        wanted |= {"num_subgroups : index": n * 0 - (-p.threads // size), "block_dim y": n * 0 + y}
        for op, expected in wanted.items():
            p.write(op, p.value(f"arith.index_cast {p.value(f'gpu.{op}')} : index to i32"), I32, expected)
        yield p
