"""The `amdgpu` dialect. Layouts are those of AMD's manuals."""

from collections.abc import Iterator

import numpy as np
from numpy.random import Generator

from conformance.families.narrow_floats import E2M1, E4M3, E4M3_FNUZ, E8M0, read_narrow, write_narrow
from conformance.numbers import F16, F32, F64, I8, I32, Array, value_type
from conformance.programs import WORKGROUP, Chip, Lanes, Program, family, launch


def is_amd(chip: Chip) -> bool:
    return chip.is_amd and not chip.is_on_cpu


@family
def amd_buffers(rng: Generator, chip: Chip) -> Iterator[Program]:
    """64 threads use buffers of 40 elements. Past the end, loads give 0 and the rest does nothing."""
    if not is_amd(chip):
        return
    a, own = rng.integers(1, 99, 40), np.arange(40)
    padded, fat = np.pad(a, (0, 24)), "memref<40xi32, #amdgpu.address_space<fat_raw_buffer>>"
    body = f"""%t = arith.index_cast %tx : index to i32
        %v = amdgpu.raw_buffer_load %a[%t] : $a, i32 -> i32\nmemref.store %v, %loaded[%tx] : $loaded
        amdgpu.sched_barrier allow = <none>
        %view = amdgpu.fat_raw_buffer_cast %a : $a to {fat}
        %w = memref.load %view[%tx] : {fat}\nmemref.store %w, %viewed[%tx] : $loaded
        amdgpu.raw_buffer_store %t -> %stored[%t] : i32 -> $a, i32"""
    atomics = """%t = arith.index_cast %tx : index to i32\n%f = arith.sitofp %t : i32 to f32
        amdgpu.raw_buffer_atomic_smax %t -> %greater[%t] : i32 -> $a, i32
        amdgpu.raw_buffer_atomic_umin %t -> %lesser[%t] : i32 -> $a, i32
        amdgpu.raw_buffer_atomic_fadd %f -> %sums[%t] : f32 -> $sums, i32
        amdgpu.raw_buffer_atomic_fmax %f -> %maxima[%t] : f32 -> $sums, i32
        %old = amdgpu.raw_buffer_atomic_cmpswap %t, %i5 -> %swapped[%t] : i32 -> $a, i32"""
    # The atomic operations are tried within the range, since a chip may emulate them with a loop.
    p = Program("range checks", launch(body, [64]) + launch(atomics, [40]))
    p.buffer("a", I32, a).output("loaded", I32, padded).output("viewed", I32, padded).output("stored", I32, own)
    p.buffer("greater", I32, a, np.maximum(a, own)).buffer("lesser", I32, a, np.minimum(a, own))
    p.buffer("sums", F32, a, a + own).buffer("maxima", F32, a, np.maximum(a, own))
    yield p.buffer("swapped", I32, a % 6, np.where(a % 6 == 5, own, a % 6))


@family
def amd_lanes(rng: Generator, chip: Chip) -> Iterator[Program]:
    if not is_amd(chip):
        return
    p, lane = Lanes("exchanges", (chip.lanes, 1, 1)), np.arange(chip.lanes)
    for ty in (I32, F64):
        a, b = rng.integers(-99, 99, (2, chip.lanes))
        x, y = p.read(ty, a), p.read(ty, b)
        p.write("dpp", p.value(f"amdgpu.dpp {y} {x} row_shr(1 : i32) : {ty}"), ty, np.where(lane % 16, a[lane - 1], b))
        p.write("swizzle", p.value(f"amdgpu.swizzle_bitmode {x} 30 0 4 : {ty}"), ty, a[lane & ~1 ^ 4])
        for distance in (16, 32) if chip.name == "gfx950" else ():
            p.write("permlane_swap", p.value(f"amdgpu.permlane_swap {x} {distance} : {ty}"), ty, a[lane ^ distance])
    yield p
    if chip.name in ("gfx942", "gfx950"):
        a, tile = rng.integers(-99, 99, (16, 16)), f"memref<16x16xf16, {WORKGROUP}>"
        body = f"""%at:2 = affine.delinearize_index %tx into (8, 8) : index, index
            %pair = arith.muli %at#1, %c2 : index
            affine.for %half = 0 to 16 step 8 {{
              %row = arith.addi %half, %at#0 : index
              amdgpu.gather_to_lds %a[%row, %pair], %tile[%half, %c0] : vector<2xf16>, $a, {tile} }}
            amdgpu.memory_counter_wait load(0)\namdgpu.lds_barrier
            %from:2 = affine.delinearize_index %tx into (16, 4) : index, index
            %four = arith.muli %from#1, %c4 : index
            %v = LOAD %tile[%from#0, %four] : {tile} RESULT vector<4xf16>
            vector.store %v, %b[%tx, %c0] : $b, vector<4xf16>"""
        loads = [("vector.load", ",", a.reshape(64, 4))]
        loads += [("amdgpu.transpose_load", "->", a.reshape(4, 4, 16).swapaxes(1, 2).reshape(64, 4))] * (
            chip.name == "gfx950"
        )
        for op, arrow, expected in loads:
            host = launch(body.replace("LOAD", op).replace("RESULT", arrow), [64], more=f"workgroup(%tile : {tile})")
            yield Program(f"straight to LDS, then {op}", host).buffer("a", F16, a).output("b", F16, expected)


@family
def amd_narrow_floats(rng: Generator, chip: Chip) -> Iterator[Program]:
    narrow = {"gfx942": E4M3_FNUZ, "gfx950": E4M3, "gfx1201": E4M3}.get(chip.name)
    if not narrow or not is_amd(chip):
        return
    p, codes, four = Lanes("packed", (64, 1, 1)), rng.integers(8, 100, (64, 4)), value_type((4,), narrow)
    x, a = read_narrow(p, narrow, codes), narrow.values()[codes]
    first, second = p.read(F32, a[:, 0]), p.read(F32, a[:, 1])
    p.write("ext", p.value(f"amdgpu.ext_packed_fp8 {x}[2] : {four} to f32"), F32, a[:, 2])
    packed = p.value(f"amdgpu.packed_trunc_2xfp8 {first}, {second} into {x}[word 1] : f32 to {four} into {four}")
    write_narrow(p, "trunc", packed, narrow, a[:, [0, 1, 0, 1]])
    packed = p.value(f"amdgpu.packed_stoch_round_fp8 {first} + %i12345 into {x}[3] : f32 to {four} into {four}")
    write_narrow(p, "an exact value, rounded at random", packed, narrow, a[:, [0, 1, 2, 0]])
    if chip.name == "gfx950":
        scale = p.read(F32, np.full(64, 4.0))
        pair = p.value(f"amdgpu.scaled_ext_packed {x}[1], {scale} : {four} to vector<2xf32>")
        p.write("scaled ext", pair, F32, 4 * a[:, 2:])
        packed = p.value(
            f"amdgpu.packed_scaled_trunc {pair} into {x}[0], {scale} : vector<2xf32> to {four} into {four}"
        )
        write_narrow(p, "scaled trunc", packed, narrow, a[:, [2, 3, 2, 3]])
    yield p


@family
def amd_matrices(rng: Generator, chip: Chip) -> Iterator[Program]:
    if not is_amd(chip) or chip.name.startswith("gfx10"):
        return
    p, (group, line) = Lanes("products", (chip.lanes, 1, 1)), np.divmod(np.arange(chip.lanes)[:, None], 16)
    count, sums = 256 // chip.lanes, value_type((256 // chip.lanes,), F32)
    rows, zeros = group * count + np.arange(count), p.read(F32, np.zeros((chip.lanes, count)))
    if chip.name.startswith("gfx11"):
        rows = np.arange(count) * (chip.lanes // 16) + group
    elif chip.name.startswith("gfx12"):
        rows = group % 2 * 8 + group // 2 * 4 + np.arange(count)

    def parts(matrix: Array) -> Array:
        """What each lane holds of a factor, whose rows run along K."""
        each = matrix.shape[1] * 16 // chip.lanes
        return matrix[line[:, 0]] if chip.name.startswith("gfx11") else matrix[line, group * each + np.arange(each)]

    a, b = rng.integers(-4, 5, (2, 16, 16))
    factor = value_type(parts(a).shape[1:], F16)
    op, suffix = ("mfma", "blgp = none") if chip.name.startswith("gfx9") else ("wmma", "")
    text = f"16x16x16 {p.read(F16, parts(a))} * {p.read(F16, parts(b))} + {zeros} {suffix} : {factor}, {factor}, {sums}"
    p.write(op, p.value(f"amdgpu.{op} {text}"), F32, (a @ b.T)[rows, line], zeros_alike=True)
    if chip.name in ("gfx942", "gfx950"):
        # Of each four along K, A has the second and the fourth.
        b, kept = rng.integers(-4, 5, (16, 32)), p.read(I8, np.full((64, 4), 0b11011101))
        text = f"{p.read(F16, parts(a))} * {p.read(F16, parts(b))} + {zeros} sparse({kept} : vector<4xi8>)"
        result = p.value(f"amdgpu.sparse_mfma 16x16x32 {text} : vector<4xf16>, vector<8xf16>, {sums}")
        p.write("sparse", result, F32, (a @ b[:, 1::2].T)[rows, line], zeros_alike=True)
    if chip.name == "gfx950":
        codes, exponents = rng.integers(0, 16, (2, 16, 128)), rng.integers(125, 130, (2, 16, 4))
        a, b = E2M1.values()[codes] * np.repeat(E8M0.values()[exponents], 32, axis=2)
        left, right = (
            f"({read_narrow(p, E8M0, parts(scales)[:, 0])}[0] * {read_narrow(p, E2M1, parts(factor))})"
            for scales, factor in zip(exponents, codes, strict=True)
        )
        types = f"{E8M0}, vector<32x{E2M1}>"
        result = p.value(f"amdgpu.scaled_mfma 16x16x128 {left} * {right} + {zeros} : {types}, {types}, {sums}")
        p.write("scaled", result, F32, (a @ b.T)[rows, line], zeros_alike=True)
    yield p
