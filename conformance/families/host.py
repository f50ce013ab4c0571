"""Launches, streams, copies and printing."""

from collections.abc import Iterator
from functools import reduce

import numpy as np
from numpy.random import Generator

from conformance.numbers import F16, F32, F64, FLOATS, I8, I16, I32, I64
from conformance.programs import Chip, Program, family, launch, launch_func, with_constants


@family
def launches(rng: Generator, _: Chip) -> Iterator[Program]:
    """One kernel, launched with several sizes, adds its sizes at each thread's global position."""
    body = "%sum0 = arith.constant 0 : index\n"
    for n, op in enumerate(f"{size} {axis}" for size in ("block_dim", "grid_dim") for axis in "xyz"):
        body += f"""%size{n} = gpu.{op}
            %sum{n + 1} = affine.apply affine_map<(a, b) -> (a * 7 + b)>(%sum{n}, %size{n})\n"""
    kernel = f"""gpu.func @mark(%a: $a) kernel {{\n{body}%v = arith.index_cast %sum6 : index to i32
        %x = gpu.global_id x\n%y = gpu.global_id y\n%z = gpu.global_id z
        %old = memref.atomic_rmw addi %v, %a[%z, %y, %x] : (i32, $a) -> i32\ngpu.return }}"""
    for is_dynamic in (False, True):
        p, expected = Program("a size read at run time" if is_dynamic else "constant sizes", kernels=kernel), 0
        for block in rng.permutation([(2, 1, 1), (3, 16, 2), (32, 16, 2), (4, 2, 1)]).tolist():
            grid, threads = rng.integers(1, 3, 3).tolist(), block
            if is_dynamic and block[0] == 32:
                p.host += "%w = memref.load %n[%c0] : $n\n%wide = arith.index_cast %w : i32 to index\n"
                threads = ["%wide", 16, 2]
            p.host += "gpu.launch_func " + launch_func("mark", "%a : $a", threads, grid)
            covered = np.zeros((4, 32, 64), int)
            covered[tuple(slice(b * g) for b, g in zip(block[::-1], grid[::-1], strict=True))] = 1
            expected += covered * reduce(lambda a, b: a * 7 + b, block + grid)
        yield p.buffer("n", I32, [32]).buffer("a", I32, np.zeros((4, 32, 64), int), expected)


@family
def symbols(rng: Generator, _: Chip) -> Iterator[Program]:
    """Many kernels share a variable, a constant table and a function of the host's module."""
    table, cell, p, state = rng.integers(1, 99, 16), "memref<1xi32>", Program("shared by sixteen kernels"), 5
    p.outer = f"""memref.global "private" constant @table : memref<16xi32> = dense<{table.tolist()}>
        func.func @mix(%v: i32, %k: index) -> i32 {{
          %table = memref.get_global @table : memref<16xi32>\n%t = memref.load %table[%k] : memref<16xi32>
          %scaled = arith.muli %v, %t : i32\n%sum = arith.addi %scaled, %t : i32\nreturn %sum : i32 }}"""
    p.kernels, expected = f'memref.global "private" @state : {cell} = dense<5>\n', []
    for n in range(16):
        body = f"""%state = memref.get_global @state : {cell}\n%old = memref.load %state[%c0] : {cell}
            %new = func.call @mix(%old, %c{n}) : (i32, index) -> i32
            memref.store %new, %state[%c0] : {cell}\nmemref.store %new, %a[%c{n}] : $a\ngpu.return"""
        p.kernels += f"gpu.func @k{n}(%a: $a) kernel {{\n{with_constants(body)}\n}}\n"
        p.host += "gpu.launch_func " + launch_func(f"k{n}", "%a : $a", [1])
        state = (state + 1) * int(table[n]) % (1 << 32)
        expected.append(state)
    yield p.output("a", I32, expected)


SLOW_SUM = """gpu.func @sum(%a: $a, %to: index, %left: index, %right: index, %turns: index) kernel {
    %c0 = arith.constant 0 : index\n%c1 = arith.constant 1 : index\n%one = arith.constant 1 : i32
    scf.for %n = %c0 to %turns step %c1 { %old = memref.atomic_rmw xori %one, %a[%to] : (i32, $a) -> i32 }
    %l = memref.load %a[%left] : $a\n%r = memref.load %a[%right] : $a\n%s = arith.addi %l, %r : i32
    memref.store %s, %a[%to] : $a\ngpu.return }"""


@family
def streams(rng: Generator, _: Chip) -> Iterator[Program]:
    """Random graphs of slow kernels, each of which adds the results of two that it depends on."""
    for number in range(8):
        p, values = Program(f"graph {number}", "%t0 = gpu.wait async\n", SLOW_SUM), [1]
        for n in range(1, 10):
            left, right = rng.integers(max(n - 4, 0), n, 2).tolist()
            tokens, style = ", ".join(f"%t{it}" for it in {left, right}), rng.choice(["direct", "join", "wait", "loop"])
            if style == "join":
                p.host += f"%joined{n} = gpu.wait async [{tokens}]\n"
                tokens = f"%joined{n}"
            elif style == "wait" and number % 2:
                p.host += f"gpu.wait [{tokens}]\n%fresh{n} = gpu.wait async\n"
                tokens = f"%fresh{n}"
            elif style == "loop" and number > 5:
                p.host += f"""%carried{n} = scf.for %k = %c0 to %c2 step %c1
                    iter_args(%t = %t{left}) -> !gpu.async.token {{
                    %next = gpu.wait async [%t, %t{right}]\nscf.yield %next : !gpu.async.token }}\n"""
                tokens = f"%carried{n}"
            indices = ", ".join(f"%c{it} : index" for it in (n, left, right, rng.choice([0, 400_000])))
            p.host += f"%t{n} = gpu.launch_func async [{tokens}] " + launch_func("sum", f"%a : $a, {indices}", [1])
            values.append(values[left] + values[right])
        p.host += f"gpu.wait [{', '.join(f'%t{n}' for n in range(10))}]"
        yield p.buffer("a", I32, [1] + [0] * 9, values)


@family
def host_copies(rng: Generator, _: Chip) -> Iterator[Program]:
    for ty in (I8, I16, I32, I64, F16, F32, F64):
        host = f"""%v = arith.constant {-3.0 if ty.fraction else -3} : {ty}\n%device = gpu.alloc () : $a
            gpu.memset %device, %v : $a, {ty}\ngpu.memcpy %a, %device : $a, $a\ngpu.dealloc %device : $a"""
        yield Program(f"memset {ty}", host).output("a", ty, np.full((3, 5), -3))
    small, large = rng.integers(1, 99, (2, 4)), rng.integers(100, 199, (4, 4))
    rows = "memref<2x4xi32, strided<[4, 1], offset: 8>>"
    view = f"%rows = memref.subview %large[2, 0] [2, 4] [1, 1] : $large to {rows}\n"
    for name, op, small_after, large_after in (
        ("memcpy to a view", f"memcpy %rows, %small : {rows}, $small", small, np.vstack([large[:2], small])),
        ("memcpy from a view", f"memcpy %small, %rows : $small, {rows}", large[2:], large),
        ("memset of a view", f"memset %rows, %i0 : {rows}, i32", small, np.vstack([large[:2], small * 0])),
    ):
        yield (
            Program(name, f"{view}gpu.{op}")
            .buffer("small", I32, small, small_after)
            .buffer("large", I32, large, large_after)
        )


@family
def printing(rng: Generator, _: Chip) -> Iterator[Program]:
    """C promotes a narrow integer to `int`. Values are positive, so that its sign does not matter."""
    formats = {"i1": "%d", "i8": "%d", "i16": "%d", "i32": "%d", "i64": "%lld", "index": "%lld"}
    for ty, conversion in (formats | {it.name: "%.2f" for it in FLOATS}).items():
        numbers = [1, 0, 1] if ty == "i1" else rng.integers(1, 60, 3).tolist()
        numbers = [it / 4 for it in numbers] if conversion == "%.2f" else numbers
        body = "".join(f"%v{n} = arith.constant {it} : {ty}\n" for n, it in enumerate(numbers))
        body += (
            f'gpu.printf "{conversion} {conversion} %d {conversion}%%\\n", %v0, %v1, %i7, %v2 : {ty}, {ty}, i32, {ty}'
        )
        p, shown = Program(f"printf {ty}", launch(body)), [conversion.replace("ll", "") % it for it in numbers]
        p.printed = f"{shown[0]} {shown[1]} 7 {shown[2]}%\n"
        yield p
    cases = [("-3 : i8", "-3"), ("1 : i1", "1"), ("2.5 : bf16", "2.5"), ("7 : index", "7")]
    cases += [("dense<[[1, -2], [3, 4]]> : vector<2x2xi16>", "( ( 1, -2 ), ( 3, 4 ) )")]
    body = "".join(
        f"%v{n} = arith.constant {it}\nvector.print %v{n} :{it.split(':')[1]}\n" for n, (it, _) in enumerate(cases)
    )
    p = Program("vector.print", launch(body))
    p.printed = "".join(f"{shown}\n" for _, shown in cases)
    yield p
    body = "%v = arith.constant 200 : i8\n%u = builtin.unrealized_conversion_cast %v : i8 to ui8\n"
    p = Program("vector.print of an unsigned integer", launch(body + "vector.print %u : ui8"))
    p.printed = "200\n"
    yield p
