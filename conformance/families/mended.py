"""One program for each kind of fault that the random kernels have found."""

from collections.abc import Iterator

import numpy as np
from numpy.random import Generator

from conformance.families.reducing import fold
from conformance.numbers import BF16, F16, F32, F64, I1, I8, I16, I32, Type
from conformance.programs import PRIVATE, WORKGROUP, Chip, Lanes, Program, family


@family
def mended_reductions(rng: Generator, chip: Chip) -> Iterator[Program]:
    p = Lanes("of 16 bits in a branch", (chip.lanes, 1, 1), known_block=True, flags=["--index-bitwidth=32"])
    (a, b), bits = I16.random(rng, (2, p.threads)), rng.integers(0, 2, (p.threads, 4))
    x, y, is_odd = p.read(I16, a), p.read(I16, b), bits.sum(axis=1) % 2 == 1
    parity = p.value(f"vector.reduction <add>, {p.read(I1, bits)} : vector<4xi1> into i1")
    result = p.value(f"""scf.if {parity} -> i16 {{ scf.yield {x} : i16 }} else {{
        %limit = arith.constant 8192 : i16\n%least = arith.minui %limit, {y} : i16
        %all = gpu.subgroup_reduce minsi %least : (i16) -> i16\nscf.yield %all : i16 }}""")
    p.write("least", result, I16, np.where(is_odd, a, np.minimum(b % 65536, 8192)[~is_odd].min()))
    yield p
    p = Lanes("of constant vectors", (chip.lanes, 1, 1))
    for ty in (Type("i4", 4), Type("i48", 48)):
        values, kind = np.array([1, 2, 3]), f"vector<3x{ty}>"
        constant = p.value(f"arith.constant dense<{values.tolist()}> : {kind}")
        result = p.value(f"gpu.subgroup_reduce maxui {constant} : ({kind}) -> {kind}")
        p.write(ty.name, result, ty, np.tile(fold("maxui", ty, values[None]), (p.threads, 1)))
    yield p
    yield reduction_in_a_skipped_loop(rng, chip)
    p, ty = Lanes("a wide product of a constant", (64, 1, 1)), Type("i64", 64)
    product = p.value(f"gpu.all_reduce mul {p.value('arith.constant -7 : i64')} uniform {{}} : (i64) -> i64")
    p.write("product", product, ty, np.full(64, -7, np.int64) ** 64)
    yield p
    p = Lanes("of a constant that folds through every step", (96, 1, 1))
    either = p.value(f"gpu.all_reduce or {p.value('arith.constant true')} uniform {{}} : (i1) -> i1")
    p.write("either", either, I1, np.ones(96, np.int64))
    yield p
    yield reduction_beside_kept_values(rng, chip)


def reduction_beside_kept_values(rng: Generator, chip: Chip) -> Program:
    """Lanes that skip the branch keep a vector, in registers that are free within it."""
    p, ty = Lanes("in a branch that some lanes skip", (chip.lanes, 1, 1)), F64
    kept, bits = rng.integers(1, 1000, (p.threads, 5)).astype(np.float64), rng.integers(0, 2, (p.threads, 5))
    takes = rng.integers(0, 2, p.threads) > 0
    before = p.read(ty, kept)
    p.lines.append(f"%result = scf.if {p.read(I1, takes.astype(int))} -> vector<5xf64> {{")
    signs = p.value(f"arith.sitofp {p.read(I1, bits)} : vector<5xi1> to vector<5xf64>")
    least = p.value(
        f"gpu.subgroup_reduce minimumf {signs} cluster(size = 2, stride = 4) : (vector<5xf64>) -> vector<5xf64>"
    )
    p.lines.append(f"scf.yield {least} : vector<5xf64> }} else {{ scf.yield {before} : vector<5xf64> }}")
    other = np.arange(p.threads) ^ 4
    either = bits | (bits[other] * takes[other, None])
    p.write("kept", "%result", ty, np.where(takes[:, None], -either, kept))
    return p


def reduction_in_a_skipped_loop(rng: Generator, chip: Chip) -> Program:
    """Lanes that do not enter the loop keep a wide number, whose upper word is the reduction's identity."""
    p, ty = Lanes("in a loop that some lanes skip", (chip.lanes, 1, 1), flags=["-O1"]), Type("i64", 64)
    (small, terms), counts = rng.integers(1, 1000, (2, p.threads)), rng.integers(0, 3, p.threads)
    start, term = p.value(f"arith.extui {p.read(I32, small)} : i32 to i64"), p.read(ty, terms)
    count = p.value(f"arith.index_cast {p.read(I32, counts)} : i32 to index")
    result = p.value(f"""scf.for %turn = %c0 to {count} step %c1 iter_args(%before = {start}) -> i64 {{
        %own = arith.addi %before, {term} : i64
        %greatest = gpu.subgroup_reduce maxui %own : (i64) -> i64
        %low = arith.trunci %greatest : i64 to i32\n%word = arith.extui %low : i32 to i64
        %more = arith.addi %word, {term} : i64
        %after = gpu.subgroup_reduce maxui %more : (i64) -> i64\nscf.yield %after : i64 }}""")
    expected = small.copy()
    for turn in range(2):
        inside = counts > turn
        expected[inside] = (expected + terms)[inside].max() + terms[inside].max()
    p.write("kept", result, ty, expected)
    return p


@family
def mended_memory(rng: Generator, _: Chip) -> Iterator[Program]:
    p, ty = Lanes("vectors of 24 bits", (64, 1, 1)), Type("i24", 24)
    values, memory = ty.random(rng, (64, 8)), f"memref<64xvector<8xi24>, {WORKGROUP}>"
    shared, other = p.value(f"memref.alloc() : {memory}"), p.value("arith.subi %c63, %thread : index")
    p.lines.append(f"memref.store {p.read(ty, values)}, {shared}[%thread] : {memory}\ngpu.barrier")
    p.write("exchanged", p.value(f"memref.load {shared}[{other}] : {memory}"), ty, values[::-1])
    yield p
    p, (values, places) = Lanes("an array after a loop", (64, 1, 1)), rng.integers(0, 24, (2, 64))
    memory, filler = f"memref<24xi32, {PRIVATE}>", p.read(I32, values)
    place = p.value(f"arith.index_cast {p.read(I32, places)} : i32 to index")
    for _array in range(3):
        array = p.value(f"memref.alloca() : {memory}")
        p.lines.append(f"linalg.fill ins({filler} : i32) outs({array} : {memory})")
        p.lines.append(f"memref.store %i99, {array}[{place}] : {memory}")
        p.write("read", p.value(f"memref.load {array}[%c5] : {memory}"), I32, np.where(places == 5, 99, values))
    yield p
    p, values = Lanes("a narrow atomic beside unwritten bytes", (5, 1, 1), flags=["-O1"]), I16.random(rng, (2, 5))
    memory = f"memref<5xi16, {WORKGROUP}>"
    shared = p.value(f"memref.alloc() : {memory}")
    p.lines.append(f"memref.store {p.read(I16, values[0])}, {shared}[%thread] : {memory}\ngpu.barrier")
    p.value(f"memref.atomic_rmw mins {p.read(I16, values[1])}, {shared}[%thread] : (i16, {memory}) -> i16")
    p.lines.append("gpu.barrier")
    p.write("least", p.value(f"memref.load {shared}[%thread] : {memory}"), I16, values.min(axis=0))
    yield p
    p, values = Lanes("a narrow atomic at the start of a word", (64, 1, 1)), I16.random(rng, 64)
    memory = f"memref<8xi16, {WORKGROUP}>"
    shared, slots = p.value(f"memref.alloc() : {memory}"), rng.permutation(64) % 4
    even = p.value(f"arith.index_cast {p.value(f'arith.shli {p.read(I32, slots)}, %i1 : i32')} : i32 to index")
    p.lines.append(f"memref.store {p.value('arith.constant -32768 : i16')}, {shared}[{even}] : {memory}\ngpu.barrier")
    p.value(f"memref.atomic_rmw maxs {p.read(I16, values)}, {shared}[{even}] : (i16, {memory}) -> i16")
    p.lines.append("gpu.barrier")
    greatest = np.array([values[slots == slot].max() for slot in slots])
    p.write("greatest", p.value(f"memref.load {shared}[{even}] : {memory}"), I16, greatest)
    yield p
    p, values = Lanes("vectors of the lowest bits", (64, 1, 1), flags=["-O1"]), I32.random(rng, (64, 4))
    memory = f"memref<64xvector<4xi1>, {WORKGROUP}>"
    shared, other = p.value(f"memref.alloc() : {memory}"), p.value("arith.subi %c63, %thread : index")
    bits = p.value(f"arith.trunci {p.read(I32, values)} : vector<4xi32> to vector<4xi1>")
    p.lines.append(f"memref.store {bits}, {shared}[%thread] : {memory}\ngpu.barrier")
    p.write("exchanged", p.value(f"memref.load {shared}[{other}] : {memory}"), I1, values[::-1] % 2)
    yield p


@family
def mended_variables(rng: Generator, _: Chip) -> Iterator[Program]:
    for ty in (I1, Type("i4", 4), Type("i24", 24), Type("i33", 33), Type("i48", 48), F16, BF16):
        p = Lanes(f"the first values of {ty}", (8, 1, 1))
        values = rng.integers(1, 99, 9) / 4 if ty.fraction else ty.random(rng, 9)
        p.variables = f"""memref.global @table : memref<8x{ty}> = dense<{values[:8].tolist()}>
            memref.global @lone : memref<{ty}> = dense<{values[8]}>\n"""
        table = p.value(f"memref.get_global @table : memref<8x{ty}>")
        lone = p.value(f"memref.get_global @lone : memref<{ty}>")
        p.write("table", p.value(f"memref.load {table}[%thread] : memref<8x{ty}>"), ty, values[:8])
        p.write("lone", p.value(f"memref.load {lone}[] : memref<{ty}>"), ty, np.full(8, values[8]))
        yield p


@family
def mended_branches(rng: Generator, _: Chip) -> Iterator[Program]:
    p, ty = Lanes("a vector from one of three paths", (64, 1, 1), flags=["-O0"]), Type("i64", 64)
    values, paths = ty.random(rng, (64, 4)), rng.integers(0, 4, 64)
    vector, path = p.read(ty, values), p.value(f"arith.index_cast {p.read(I32, paths)} : i32 to index")
    results = p.value(
        f"""scf.index_switch {path} -> vector<4xi64>, i32
        case 0 {{ scf.yield {vector}, %i0 : vector<4xi64>, i32 }}
        case 1 {{ %ones = arith.constant dense<1> : vector<4xi64>
          %first = gpu.subgroup_broadcast %i1, first_active_lane : i32
          scf.yield %ones, %first : vector<4xi64>, i32 }}
        default {{ scf.yield {vector}, %i2 : vector<4xi64>, i32 }}""",
        2,
    )
    p.write("vector", f"{results}#0", ty, np.where(paths[:, None] == 1, 1, values))
    p.write("path", f"{results}#1", I32, np.minimum(paths, 2))
    yield p


@family
def mended_loops(rng: Generator, _: Chip) -> Iterator[Program]:
    p, memory = Lanes("the turn at which each lane leaves", (64, 1, 1)), f"memref<24xi32, {PRIVATE}>"
    counts, places = rng.integers(0, 4, 64), rng.integers(0, 24, 64)
    count = p.value(f"arith.index_cast {p.read(I32, counts)} : i32 to index")
    array, first = p.value(f"memref.alloca() : {memory}"), p.read(I32, places)
    results = p.value(
        f"""scf.for %turn = %c0 to {count} step %c1 iter_args(%last = {first}, %place = {first}) -> (i32, i32) {{
        %number = arith.index_cast %turn : index to i32
        %numbers = vector.broadcast %number : i32 to vector<24xi32>
        vector.store %numbers, {array}[%c0] : {memory}, vector<24xi32>
        %at = arith.index_cast %place : i32 to index\nmemref.store %i7, {array}[%at] : {memory}
        %mirrored = arith.subi %c23, %at : index\n%found = memref.load {array}[%mirrored] : {memory}
        scf.yield %number, %found : i32, i32 }}""",
        2,
    )
    p.write("last", f"{results}#0", I32, np.where(counts > 0, counts - 1, places))
    yield p
    p = Lanes("flags in spilled registers", (64, 1, 1), flags=["-O0"])
    before, after = rng.integers(0, 2, (2, 64, 32))
    start, changed = p.read(I1, before), p.read(I1, after)
    count = p.value(f"arith.index_cast {p.read(I32, counts)} : i32 to index")
    flags = p.value(f"""scf.for %turn = %c0 to {count} step %c1 iter_args(%flags = {start}) -> vector<32xi1> {{
        scf.yield {changed} : vector<32xi1> }}""")
    p.write("flags", flags, I1, np.where(counts[:, None] > 0, after, before))
    yield p


@family
def mended_arithmetic(rng: Generator, _: Chip) -> Iterator[Program]:
    p, (a, b) = Lanes("products of bits", (64, 1, 1), flags=["-O0"]), rng.integers(0, 2, (2, 64))
    halves = p.value(f"arith.mulsi_extended {p.read(I1, a)}, {p.read(I1, b)} : i1", 2)
    p.write("low", f"{halves}#0", I1, a * b)
    p.write("high", p.value(f"arith.select {halves}#1, %i3, %i4 : i32"), I32, 0 * a + 4)
    yield p
    p, bits = Lanes("a product of five signs", (64, 1, 1)), (rng.random((64, 5)) < 0.9).astype(np.int64)
    signs = p.value(f"arith.extsi {p.read(I1, bits)} : vector<5xi1> to vector<5xi32>")
    p.write("product", p.value(f"vector.reduction <mul>, {signs} : vector<5xi32> into i32"), I32, (-bits).prod(axis=1))
    yield p
    p, small, words = Lanes("signs in the bits of floats", (64, 1, 1)), I8.random(rng, 64), I32.random(rng, 64)
    half = p.value(f"arith.bitcast {p.value(f'arith.extsi {p.read(I8, small)} : i8 to i16')} : i16 to f16")
    p.write("wider", p.value(f"arith.extf {half} : f16 to f32"), F32, F16.decode(I16.encode(small)))
    single = p.value(f"arith.bitcast {p.value(f'arith.shrsi {p.read(I32, words)}, %i16 : i32')} : i32 to f32")
    p.write("sum", p.value(f"arith.addf {single}, {p.read(F32, a)} : f32"), F32, np.where(words < 0, np.nan, a), a > 0)
    yield p
    p, shorts = Lanes("a sign that fills only 16 bits", (64, 1, 1)), I16.random(rng, (2, 64))
    scaled = p.value(f"arith.muli {p.read(I16, shorts[0])}, {p.value('arith.constant 255 : i16')} : i16")
    shifted = p.value(f"arith.shrsi {scaled}, {p.value('arith.constant 8 : i16')} : i16")
    halves = p.value(f"arith.mului_extended {shifted}, {p.read(I16, shorts[1])} : i16", 2)
    unsigned = ((shorts[0] * 255).astype(np.int16).astype(np.int64) >> 8) % 65536
    p.write("high", f"{halves}#1", I16, unsigned * (shorts[1] % 65536) >> 16)
    yield p
    p, factors = Lanes("products of zero as halves", (64, 1, 1)), rng.choice([-3.0, -0.0, 0.0, 2.0], (4, 64))
    w, x, y, z = (p.read(F32, factor) for factor in factors)
    product = p.value(f"arith.truncf {p.value(f'arith.mulf {w}, {x} : f32')} : f32 to f16")
    p.write("product", product, F16, factors[0] * factors[1])
    fused = p.value(f"math.fma {y}, {z}, {p.value('arith.constant 0.0 : f32')} : f32")
    p.write("plus zero", p.value(f"arith.truncf {fused} : f32 to f16"), F16, factors[2] * factors[3] + 0.0)
    yield p
    p, wide = Lanes("casts of one element", (64, 1, 1), flags=["-O0"]), I32.random(rng, (64, 1))
    vector, condition = p.read(I32, wide), p.read(I1, a)
    result = p.value(f"""scf.if {condition} -> vector<1xi32> {{
        %short = arith.trunci {vector} : vector<1xi32> to vector<1xi8>
        %long = arith.extui %short : vector<1xi8> to vector<1xi32>
        scf.yield %long : vector<1xi32> }} else {{ scf.yield {vector} : vector<1xi32> }}""")
    p.write("low", result, I32, np.where(a[:, None] > 0, wide % 256, wide))
    yield p
