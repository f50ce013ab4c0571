"""Allocations, and the ways to pass a buffer to a kernel."""

from collections.abc import Iterator

from numpy.random import Generator

from conformance.numbers import BF16, F16, F32, F64, I8, I16, I32, I64, value_type
from conformance.programs import PRIVATE, WORKGROUP, Chip, Program, family, launch


@family
def allocations(rng: Generator, _: Chip) -> Iterator[Program]:
    a = rng.integers(-99, 99, (6, 8))
    for op, space in (("alloca", ""), ("alloc", ""), ("alloc", PRIVATE), ("alloca", PRIVATE), ("alloc", WORKGROUP)):
        name, buffer = f"{op} {space}".strip(), f"memref<8xi32{space and ', '}{space}>"
        row = "memref<8xi32, strided<[1], offset: ?>>"
        start = f"""%row = memref.subview %a[%bx, 0] [1, 8] [1, 1] : $a to {row}
            %first = memref.{op}() : {buffer}\nmemref.copy %row, %first : {row} to {buffer}\n"""
        reverse = f"""%new = memref.{op}() : {buffer}
            affine.for %k = 0 to 8 {{
              %v = affine.load %old[7 - %k] : {buffer}
              affine.store %v, %new[%k] : {buffer} }}\n"""
        body = f"""{start}scf.for %n = %c0 to %c3 step %c1 {{
            {reverse.replace("%old", "%first")}memref.copy %new, %first : {buffer} to {buffer} }}
            memref.copy %first, %row : {buffer} to {row}"""
        yield Program(f"{name} in a loop", launch(body, blocks=[6])).buffer("a", I32, a, a[:, ::-1])
        if op == "alloc":
            body = f"""{start}%last = scf.for %n = %c0 to %c3 step %c1 iter_args(%old = %first) -> {buffer} {{
                {reverse}memref.dealloc %old : {buffer}\nscf.yield %new : {buffer} }}
                memref.copy %last, %row : {buffer} to {row}"""
            yield Program(f"{name} carried by a loop", launch(body, blocks=[6])).buffer("a", I32, a, a[:, ::-1])
    body = """%n = memref.load %count[%c0] : $count\n%size = arith.index_cast %n : i32 to index
        %own = memref.alloca(%size) : memref<?xi32>\n%other = memref.alloca(%size) : memref<?xi32>
        affine.for %k = 0 to 8 {
          %v = memref.load %a[%tx, %k] : $a\nmemref.store %v, %own[%k] : memref<?xi32>
          memref.store %n, %other[%k] : memref<?xi32> }
        %v = memref.load %own[%tx] : memref<?xi32>\n%w = memref.load %other[%tx] : memref<?xi32>
        %sum = arith.addi %v, %w : i32\nmemref.store %sum, %out[%tx] : $out"""
    p = Program("of a dynamic size", launch(body, [6])).buffer("a", I32, a).buffer("count", I32, [8])
    yield p.output("out", I32, a.diagonal() + 8)
    pool, view = f"memref<?xi8, {WORKGROUP}>", f"memref<8xi32, {WORKGROUP}>"
    body = f"""%pool = gpu.dynamic_shared_memory : {pool}
        %low = memref.view %pool[%c0][] : {pool} to {view}\n%high = memref.view %pool[%c32][] : {pool} to {view}
        %v = memref.load %a[%bx, %tx] : $a\n%square = arith.muli %v, %v : i32\n%other = arith.subi %c7, %tx : index
        memref.store %v, %low[%tx] : {view}\nmemref.store %square, %high[%tx] : {view}
        memref.store %i1, %fixed[%tx] : {view}\ngpu.barrier
        %p = memref.load %low[%other] : {view}\n%q = memref.load %high[%tx] : {view}
        %r = memref.load %fixed[%other] : {view}\n%s = arith.addi %p, %q : i32\n%t = arith.addi %s, %r : i32
        memref.store %t, %a[%bx, %tx] : $a"""
    host = launch(body, [8], [6], f"dynamic_shared_memory_size %i64 workgroup(%fixed : {view})")
    yield Program("dynamic beside static", host).buffer("a", I32, a, a[:, ::-1] + a * a + 1)


@family
def conventions(rng: Generator, _: Chip) -> Iterator[Program]:
    """Views and scalars as a kernel's arguments."""
    for flags in ([], ["--bare-pointers"], ["--index-bitwidth=32"], ["--bare-pointers", "--index-bitwidth=32"]):
        a, b = rng.integers(-99, 99, (2, 8, 12))
        after = b.copy()
        after[1:4, 2:6] = a[2:8:2, 1:12:3]
        source, target = (
            "memref<3x4xf32, strided<[24, 3], offset: 25>>",
            "memref<3x4xf32, strided<[12, 1], offset: 14>>",
        )
        views = f"""%from = memref.subview %a[2, 1] [3, 4] [2, 3] : $a to {source}
            %to = memref.subview %b[1, 2] [3, 4] [1, 1] : $b to {target}\n"""
        copy = f"memref.copy %from, %to : {source} to {target}"
        for name, host in (("views of the host's", views + launch(copy)), ("views of its own", launch(views + copy))):
            yield Program(" ".join([name, *flags]), host, flags=flags).buffer("a", F32, a).buffer("b", F32, b, after)
        p, body = Program(" ".join(["scalars", *flags]), flags=flags), ""
        for n, (ty, shape) in enumerate(
            [(I8, ()), (F64, ()), (F16, ()), (F32, (3,)), (I16, ()), (I8, (3,)), (BF16, ())]
        ):
            values, kind = ty.random(rng, shape or 1), value_type(shape, ty)
            p.buffer(f"in{n}", ty, values).output(f"out{n}", ty, values)
            dialect, types = ("vector", f"$in{n}, {kind}") if shape else ("memref", f"$in{n}")
            p.host += f"%s{n} = {dialect}.load %in{n}[%c0] : {types}\n"
            body += f"{dialect}.store %s{n}, %out{n}[%c0] : {types}\n"
        p.host += "%w = memref.load %n[%c0] : $n\n%index = arith.index_cast %w : i64 to index\n"
        p.host += "%flag = arith.trunci %w : i64 to i1\n"
        body += """%half = arith.floordivsi %index, %c2 : index\n%picked = arith.select %flag, %half, %c0 : index
            %wide = arith.index_cast %picked : index to i64\nmemref.store %wide, %n[%c0] : $n"""
        p.host += launch(body)
        yield p.buffer("n", I64, [-7], [-4])
        host = """%table = gpu.alloc host_shared () : memref<4xindex>
            affine.for %k = 0 to 4 { affine.store %k, %table[3 - %k] : memref<4xindex> }\n"""
        body = "%k = memref.load %table[%tx] : memref<4xindex>\n"
        body += "%v = memref.load %a[%k] : $a\nmemref.store %v, %b[%tx] : $b"
        p = Program(" ".join(["a table of indices", *flags]), host + launch(body, [4]), flags=flags)
        p.may_refuse = "--index-bitwidth=32" in flags  # the host's and the kernel's elements differ in size
        yield p.buffer("a", I32, [10, 20, 30, 40]).output("b", I32, [40, 30, 20, 10])
