"""Views of buffers, and the operations that rearrange vectors."""

from collections.abc import Iterator

import numpy as np
from numpy.random import Generator

from conformance.numbers import F16, F64, I8, I32, value_type
from conformance.programs import Chip, Lanes, Program, family, launch


@family
def views(rng: Generator, _: Chip) -> Iterator[Program]:
    a, anything = rng.integers(1, 99, (4, 6)), "memref<?x?xi32>"
    turned, column = "memref<6x4xi32, strided<[1, 6]>>", "memref<4xi32, strided<[6], offset: 2>>"
    # Each line leaves in %v a number that it has found.
    lines = {
        "%w = memref.collapse_shape %a [[0, 1]] : $a into memref<24xi32>; memref.load %w[%c13] : memref<24xi32>": a[
            2, 1
        ],
        "%w = memref.expand_shape %a [[0], [1, 2]] output_shape [4, 2, 3] : $a into memref<4x2x3xi32>; "
        "memref.load %w[%c3, %c1, %c2] : memref<4x2x3xi32>": a[3, 5],
        f"%w = memref.transpose %a (i, j) -> (j, i) : $a to {turned}; memref.load %w[%c5, %c1] : {turned}": a[1, 5],
        f"%w = memref.reinterpret_cast %a to offset: [2], sizes: [4], strides: [6] : $a to {column}; "
        f"memref.load %w[%c3] : {column}": a[3, 2],
        f"%w = memref.reshape %a(%shape) : ($a, $shape) -> {anything}; memref.load %w[%c2, %c1] : {anything}": a[2, 5],
        f"%w = memref.cast %a : $a to {anything}\n%n = memref.dim %w, %c1 : {anything}\n"
        f"%r = memref.rank %w : {anything}"
        "\n%m = arith.muli %n, %r : index; arith.index_cast %m : index to i32": 12,
        "%w:6 = memref.extract_strided_metadata %a : $a -> memref<i32>, index, index, index, index, index; "
        "arith.index_cast %w#4 : index to i32": 6,
        "%w = memref.memory_space_cast %a : $a to memref<4x6xi32, 1>; memref.load %w[%c1, %c1] : memref<4x6xi32, 1>": a[
            1, 1
        ],
        "%w = memref.assume_alignment %a, 16 : $a\n%x:2 = memref.distinct_objects %w, %shape : $a, $shape\n"
        "memref.prefetch %a[%c0, %c0], read, locality<1>, data : $a; memref.load %x#0[%c0, %c4] : $a": a[0, 4],
        "; memref.alloca_scope -> i32 { %w = memref.alloca() : memref<i32>\nmemref.store %i5, %w[] : memref<i32>\n"
        "%x = memref.load %w[] : memref<i32>\nmemref.alloca_scope.return %x : i32 }": 5,
        "%w = memref.alloc() : memref<1xi32>\nmemref.store %i8, %w[%c0] : memref<1xi32>\n"
        "%x = memref.realloc %w : memref<1xi32> to memref<9xi32>; memref.load %x[%c0] : memref<9xi32>": 8,
        "%w = vector.type_cast %shape : $shape to memref<vector<2xi32>>\n"
        "%x = memref.load %w[] : memref<vector<2xi32>>; "
        "vector.extract %x[1] : i32 from vector<2xi32>": 8,
    }
    host = "".join(
        launch(line.replace("; ", "\n%v = ") + f"\nmemref.store %v, %out[%c{number}] : $out")
        for number, line in enumerate(lines)
    )
    yield (
        Program("of each kind", host)
        .buffer("a", I32, a)
        .buffer("shape", I32, [3, 8])
        .output("out", I32, list(lines.values()))
    )
    host = """gpu.set_default_device %i0\n%own = memref.alloc() : $out\n%any = memref.cast %own : $out to memref<*xi32>
        gpu.host_register %any : memref<*xi32>\n"""
    host += launch(
        "%v = arith.index_cast %bx : index to i32\n%b = gpu.block_id x\nmemref.store %v, %own[%b] : $out", blocks=[4]
    )
    host += "memref.copy %own, %out : $out to $out\ngpu.host_unregister %any : memref<*xi32>"
    yield Program("of the host's own memory", host).output("out", I32, np.arange(4))


@family
def vector_shapes(rng: Generator, _: Chip) -> Iterator[Program]:
    for ty in (I8, I32, F16, F64):
        p, a, b = Lanes(ty.name, (8, 1, 1)), rng.integers(-5, 6, (8, 2, 3)), rng.integers(1, 6, (8, 3))
        x, y, grid, row = p.read(ty, a), p.read(ty, b), value_type((2, 3), ty), value_type((3,), ty)
        both = np.stack([a[:, 0], b], axis=1)
        results = {
            f"broadcast {y} : {row} to {grid}": np.stack([b, b], axis=1),
            f"insert {y}, {x}[1] : {row} into {grid}": both,
            f"insert_strided_slice {y}, {x} {{offsets = [1, 0], strides = [1]}} : {row} into {grid}": both,
            f"extract_strided_slice {x} {{offsets = [0, 1], sizes = [2, 2], strides = [1, 1]}} : {grid} "
            f"to {value_type((2, 2), ty)}": a[:, :, 1:],
            f"shape_cast {x} : {grid} to {value_type((3, 2), ty)}": a.reshape(8, 3, 2),
            f"shuffle {x}, {x} [3, 0, 1] : {grid}, {grid}": a[:, [1, 0, 1]],
            f"interleave {y}, {y} : {row} -> {value_type((6,), ty)}": np.repeat(b, 2, axis=1),
            f"outerproduct {y}, {y} : {row}, {row}": b[:, :, None] * b[:, None],
            f"reduction <mul>, {y} : {row} into {ty}": b.prod(axis=1),
            f"mask {p.value('vector.constant_mask [2] : vector<3xi1>')}"
            f" {{ %s = vector.reduction <add>, {y} : {row} into {ty}"
            f"\nvector.yield %s : {ty} }} : vector<3xi1> -> {ty}": b[:, :2].sum(axis=1),
        }
        if ty.fraction:
            results[f"fma {x}, {x}, {x} : {grid}"] = a * a + a
        for op, expected in results.items():
            p.write(op.split()[0], p.value(f"vector.{op}"), ty, expected)
        p.write("to_elements", p.value(f"vector.to_elements {x} : {grid}", 6) + "#4", ty, a[:, 1, 1])
        steps = p.value(
            f"arith.index_cast {p.value('vector.step : vector<3xindex>')} : vector<3xindex> to vector<3xi32>"
        )
        p.write("step", steps, I32, np.tile(np.arange(3), (8, 1)))
        yield p
