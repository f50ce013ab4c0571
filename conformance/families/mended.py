"""One program for each kind of fault that the random kernels have found."""

from collections.abc import Iterator

import numpy as np
from numpy.random import Generator

from conformance.families.reducing import fold
from conformance.numbers import I1, I16, I32, Type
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


@family
def mended_arithmetic(rng: Generator, _: Chip) -> Iterator[Program]:
    p, (a, b) = Lanes("products of bits", (64, 1, 1), flags=["-O0"]), rng.integers(0, 2, (2, 64))
    halves = p.value(f"arith.mulsi_extended {p.read(I1, a)}, {p.read(I1, b)} : i1", 2)
    p.write("low", f"{halves}#0", I1, a * b)
    p.write("high", p.value(f"arith.select {halves}#1, %i3, %i4 : i32"), I32, 0 * a + 4)
    yield p
