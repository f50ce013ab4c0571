"""Transfers, reductions, contractions and gathers."""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.random import Generator

from conformance.families.reducing import FLOAT_KINDS, INTEGER_KINDS, combine, fold, reducible
from conformance.numbers import BF16, F16, F32, I1, I8, I16, I32, I64, value_type
from conformance.programs import Chip, Lanes, Program, family, launch


def transfer_places(start: Sequence[int], axes: Sequence[int | None], shape: Sequence[int]) -> Iterator[Any]:
    """Each position in a vector, with the one in memory that it is transferred to or from."""
    for position in np.ndindex(*shape):
        place = list(start)
        for axis, step in zip(axes, position, strict=True):
            if axis is not None:
                place[axis] += step
        yield position, tuple(place)


@family
def transfers(rng: Generator, _: Chip) -> Iterator[Program]:
    """Permuted, broadcast and masked transfers that run past the end of a strided view."""
    for number in range(24):
        ty, is_write, style = (
            (F32, I8, F16, I64)[number % 4],
            number % 3 == 0,
            rng.choice(["none", "operand", "region"]),
        )
        memory, step = rng.integers(1, 99, (4, 6, 14)), int(rng.integers(1, 3))
        after = memory.copy()
        view, view_type = (
            after[1:, 1:5, 2::step][:, :, :5],
            f"memref<3x4x5x{ty}, strided<[84, 14, {step}], offset: 100>>",
        )
        axes: list[int | None] = rng.permutation(3)[: rng.integers(1, 4)].tolist()
        if not is_write and style == "none" and len(axes) > 1 and rng.random() < 0.5:
            axes[rng.integers(len(axes))] = None
        shape, start = rng.integers(2, 5, len(axes)).tolist(), rng.integers(0, 3, 3).tolist()
        # A mask's dimensions are in memory's order, not the vector's.
        order = np.argsort([axis or 0 for axis in axes]).tolist()
        mask = rng.random([shape[it] for it in order]) < (2 if style == "none" else 0.7)
        vector = rng.integers(-99, -9, shape) if is_write else np.full(shape, -5)
        for position, place in transfer_places(start, axes, shape):
            if mask[tuple(position[it] for it in order)] and all(np.less(place, view.shape)):
                view[place], vector[position] = [vector[position] if is_write else view[place]] * 2
        kind, mask_type, zeros = value_type(shape, ty), value_type(mask.shape, I1), ", ".join(["%c0"] * len(shape))
        results = ", ".join("0" if axis is None else f"d{axis}" for axis in axes)
        bounds = ", ".join(str(axis is None).lower() for axis in axes)
        tail = f"{{permutation_map = affine_map<(d0, d1, d2) -> ({results})>, in_bounds = [{bounds}]}}"
        tail = f"{', %m' if style == 'operand' else ''} {tail}"
        at = f"%view[{', '.join(f'%c{it}' for it in start)}]"
        op = f"vector.transfer_read {at}, %padding {tail} : {view_type}, {kind}"
        op = f"vector.transfer_write %v, {at} {tail} : {kind}, {view_type}" if is_write else op
        op = f"vector.mask %m {{ {op} }} : {mask_type} {'' if is_write else f'-> {kind}'}" if style == "region" else op
        body = f"""%view = memref.subview %memory[1, 1, 2] [3, 4, 5] [1, 1, {step}] : $memory to {view_type}
            %padding = arith.constant {-5.0 if ty.fraction else -5} : {ty}
            %bytes = vector.load %mask[{zeros}] : $mask, {value_type(mask.shape, I8)}
            %m = arith.trunci %bytes : {value_type(mask.shape, I8)} to {mask_type}\n"""
        if is_write:
            body += f"%v = vector.load %vector[{zeros}] : $vector, {kind}\n{op}"
        else:
            body += f"%v = {op}\nvector.store %v, %vector[{zeros}] : $vector, {kind}"
        p = Program(f"{'write' if is_write else 'read'} {kind} ({results}) step {step}, mask {style}", launch(body))
        p.buffer("memory", ty, memory, after).buffer("mask", I8, mask)
        yield p.buffer("vector", ty, vector) if is_write else p.output("vector", ty, vector)


@family
def large_tiles(rng: Generator, _: Chip) -> Iterator[Program]:
    """Tiles that are too large to be guarded element by element: whole, cut short by a matrix's edge, and masked."""
    shapes = [(F32, (10, 8), 1), (I8, (5, 21), 2), (F16, (20, 32), 1), (I64, (70,), 1)]
    for (ty, shape, step), style in itertools.product(shapes, ("none", "box", "scattered")):
        kind, mask_type, axes = value_type(shape, ty), value_type(shape, I1), [0, 1][-len(shape) :]
        view_type = f"memref<?x?x{ty}, strided<[{80 * step}, {step}]>>"
        source, target = rng.integers(1, 99, (2, 22, 80 * step))
        after, tiles = target.copy(), np.full((3, *shape), -5)
        # Each turn has a corner, and the ends of a box. The first tile is whole.
        turns = np.array([[1, 2, 99, 99], [18, 75, 3, 99], [2, 1, 4, 6]])
        scattered = rng.random(shape) < 0.7
        for tile, turn in zip(tiles, turns, strict=True):
            for position, place in transfer_places(turn[:2], axes, shape):
                is_in_box = all(np.less(position, turn[2:][axes]))
                is_on = {"none": True, "box": is_in_box, "scattered": scattered[position]}[style]
                if is_on and all(np.less(place, (21, 79))):
                    tile[position] = after[:, ::step][place] = source[:, ::step][place]
        zeros, operand = ", ".join(["%c0"] * len(shape)), "" if style == "none" else f", %{style}"
        numbers = "\n".join(
            f"%word{n} = memref.load %turns[%turn, %c{n}] : $turns\n%n{n} = arith.index_cast %word{n} : i32 to index"
            for n in range(4)
        )
        view = f"to offset: [0], sizes: [%rows, %columns], strides: [{80 * step}, {step}]"
        body = f"""%rows = arith.constant 21 : index
            %columns = arith.constant 79 : index
            %from = memref.reinterpret_cast %source {view} : $source to {view_type}
            %to = memref.reinterpret_cast %target {view} : $target to {view_type}
            %padding = arith.constant {-5.0 if ty.fraction else -5} : {ty}
            %bytes = vector.load %mask[{zeros}] : $mask, {value_type(shape, I8)}
            %scattered = arith.trunci %bytes : {value_type(shape, I8)} to {mask_type}
            scf.for %turn = %c0 to %c3 step %c1 {{
              {numbers}
              %box = vector.create_mask {", ".join(f"%n{2 + axis}" for axis in axes)} : {mask_type}
              %v = vector.transfer_read %from[%n0, %n1], %padding {operand} : {view_type}, {kind}
              vector.transfer_write %v, %to[%n0, %n1] {operand} : {kind}, {view_type}
              vector.store %v, %tiles[%turn, {zeros}] : $tiles, {kind}
            }}"""
        p = Program(f"{kind} step {step}, mask {style}", launch(body))
        p.buffer("source", ty, source).buffer("target", ty, target, after).buffer("turns", I32, turns)
        yield p.buffer("mask", I8, scattered).output("tiles", ty, tiles)


@family
def vectors(rng: Generator, _: Chip) -> Iterator[Program]:
    for ty in (I8, I32, F16, F32):
        p, (flat, cube) = Lanes(f"reductions {ty}", (8, 1, 1)), (value_type(it, ty) for it in ([3], [2, 3, 2]))
        for kind in FLOAT_KINDS if ty.fraction else INTEGER_KINDS:
            values = reducible(rng, kind, ty, (5, 8, 3))
            mask = np.concatenate([np.ones((1, 8, 3), bool), rng.random((4, 8, 3)) < 0.6])
            v, m = (it[1:].reshape(2, 2, 8, 3).transpose(2, 0, 3, 1) for it in (values, mask))
            op = f"vector.multi_reduction <{kind}>, {p.read(ty, v)}, {p.read(ty, values[0])} [0, 2] : {cube} to {flat}"
            p.write(kind, p.value(op), ty, fold(kind, ty, values), zeros_alike=True)
            masked = values[0]
            for row, keep in zip(values[1:], mask[1:], strict=True):
                masked = np.where(keep, combine(kind, ty, masked, row), masked)
            result = p.value(f"vector.mask {p.read(I1, m)} {{ {op} }} : vector<2x3x2xi1> -> {flat}")
            p.write(f"masked {kind}", result, ty, masked, zeros_alike=True)
        yield p
    maps = ", ".join(f"affine_map<(i, j, k) -> ({it})>" for it in ("i, k", "j, k", "j, i"))
    trait = f'{{indexing_maps = [{maps}], iterator_types = ["parallel", "parallel", "reduction"]}}'
    for factor, total in ((I8, I32), (I32, I32), (F16, F32), (BF16, F32), (F32, F32), (I8, F32)):
        p = Lanes(f"contract {factor} to {total}", (4, 1, 1))
        a, b, c = (rng.integers(-120, 120, (4, *shape)) for shape in ((2, 4), (3, 4), (3, 2)))
        operands = f"{p.read(factor, a)}, {p.read(factor, b)}, {p.read(total, c)}"
        op = f"vector.contract {trait} {operands} : vector<2x4x{factor}>, vector<3x4x{factor}> into vector<3x2x{total}>"
        p.write("plain", p.value(op), total, c + np.einsum("tik,tjk->tji", a, b), zeros_alike=True)
        mask = rng.random((4, 2, 3, 4)) < 0.6
        result = p.value(f"vector.mask {p.read(I1, mask)} {{ {op} }} : vector<2x3x4xi1> -> vector<3x2x{total}>")
        p.write("masked", result, total, c + np.einsum("tik,tjk,tijk->tji", a, b, mask), zeros_alike=True)
        yield p
    for kind in ("maxsi", "mul"):
        p, (a, b, c) = Lanes(f"contract of kind {kind}", (4, 1, 1)), rng.integers(-9, 9, (3, 4, 2, 2))
        operands, square = ", ".join(p.read(I32, it) for it in (a, b, c)), "vector<2x2xi32>"
        op = (
            f"vector.contract {trait[:-1]}, kind = #vector.kind<{kind}>}} {operands} : {square}, {square} into {square}"
        )
        p.write(kind, p.value(op), I32, fold(kind, I32, np.array([c, *np.einsum("tik,tjk->ktji", a, b)])))
        yield p
    p, a, start = Lanes("rearranging", (4, 1, 1)), rng.integers(-99, 99, (4, 3, 4)), rng.integers(-99, 99, (4, 3))
    x, kind, sums = p.read(I16, a), "vector<3x4xi16>", np.cumsum(a, 2)
    p.write("transpose", p.value(f"vector.transpose {x}, [1, 0] : {kind} to vector<4x3xi16>"), I16, a.swapaxes(1, 2))
    p.write("bitcast", p.value(f"vector.bitcast {x} : {kind} to vector<3x2xi32>"), I32, a.astype("i2").view("i4"))
    p.write(
        "deinterleave", p.value(f"vector.deinterleave {x} : {kind} -> vector<3x2xi16>", 2) + "#1", I16, a[..., 1::2]
    )
    for inclusive, expected in (("true", sums), ("false", sums - a + start[..., None])):
        how = f"{{inclusive = {inclusive}, reduction_dim = 1}}"
        result = p.value(f"vector.scan <add>, {x}, {p.read(I16, start)} {how} : {kind}, vector<3xi16>", 2)
        p.write(f"scan {inclusive}", f"{result}#0", I16, expected)
    ends = np.array([[-1, 2], [2, 9], [3, 0], [1, 3]])
    rows, columns = (p.value(f"arith.index_cast {p.read(I64, it)} : i64 to index") for it in ends.T)
    mask = (np.arange(3)[:, None] < ends[:, :1, None]) & (np.arange(4) < ends[:, 1:, None])
    p.write("create_mask", p.value(f"vector.create_mask {rows}, {columns} : vector<3x4xi1>"), I1, mask)
    yield p


@family
def gathers(rng: Generator, _: Chip) -> Iterator[Program]:
    memory, places, mask = rng.integers(1, 99, 40), rng.permutation(12)[:6], rng.random(6) < 0.7
    for step in (1, 3):
        view, kind = f"memref<12xi32, strided<[{step}], offset: 2>>", "vector<6xi32>"
        body = f"""%view = memref.subview %memory[2] [12] [{step}] : $memory to {view}
            %m = arith.constant dense<{str(mask.tolist()).lower()}> : vector<6xi1>
            %at = vector.load %places[%c0] : $places, {kind}
            %v = vector.gather %view[%c0] [%at], %m, %at : {view}, {kind}, vector<6xi1>, {kind} into {kind}
            vector.store %v, %out[%c0] : $out, {kind}"""
        p = Program(f"gather, step {step}", launch(body)).buffer("memory", I32, memory).buffer("places", I32, places)
        yield p.output("out", I32, np.where(mask, memory[2::step][places], places))
    body = f"""%m = arith.constant dense<{str(mask.tolist()).lower()}> : vector<6xi1>
        %v = vector.load %places[%c0] : $places, {kind}
        vector.scatter %memory[%c1] [%v], %m, %v : $memory, {kind}, vector<6xi1>, {kind}
        vector.compressstore %memory[%c20], %m, %v : $memory, vector<6xi1>, {kind}
        %e = vector.expandload %memory[%c30], %m, %v : $memory, vector<6xi1>, {kind} into {kind}
        vector.store %e, %places[%c0] : $places, {kind}"""
    after, expanded = memory.copy(), places.copy()
    after[1 + places[mask]], after[20 : 20 + mask.sum()] = places[mask], places[mask]
    expanded[mask] = memory[30 : 30 + mask.sum()]
    p = Program("scatter, compress and expand", launch(body))
    yield p.buffer("memory", I32, memory, after).buffer("places", I32, places, expanded)
    grid, kind, flags, mask = memory.reshape(5, 8), "vector<2x3xi32>", "vector<2x3xi1>", mask.reshape(2, 3)
    body = f"""%m = arith.constant dense<{str(mask.tolist()).lower()}> : {flags}
        %else = arith.constant dense<-1> : {kind}
        %v = vector.maskedload %grid[%c1, %c2], %m, %else : $grid, {flags}, {kind} into {kind}
        vector.store %v, %out[%c0, %c0] : $out, {kind}
        vector.maskedstore %grid[%c3, %c5], %m, %v : $grid, {flags}, {kind}"""
    after, loaded = grid.copy(), np.where(mask, grid[1:3, 2:5], -1)
    after[3:, 5:][mask] = loaded[mask]
    yield Program("masked load and store", launch(body)).buffer("grid", I32, grid, after).output("out", I32, loaded)
