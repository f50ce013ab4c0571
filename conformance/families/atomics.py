"""Atomic operations."""

from collections.abc import Iterator

from numpy.random import Generator

from conformance.families.reducing import FLOAT_KINDS, fold, reducible
from conformance.numbers import FLOATS, INTEGERS
from conformance.programs import WORKGROUP, Chip, Program, family, launch

ATOMICS = {"addi": "add", "muli": "mul", "minu": "minui", "mins": "minsi", "maxu": "maxui", "maxs": "maxsi"}
ATOMICS |= {"andi": "and", "ori": "or", "xori": "xor"}
FLOAT_ATOMICS = {"addf": "add", "mulf": "mul"} | {kind: kind for kind in FLOAT_KINDS[2:]}


@family
def atomics(rng: Generator, _: Chip) -> Iterator[Program]:
    """Twelve threads update each of eight neighbouring cells, in global or in workgroup memory.

    The cells fill whole words, since LLVM turns a narrow atomic into one on the word around it.
    """
    for ty in (*INTEGERS, *FLOATS):
        for space in ("global", "workgroup"):
            p, cells = Program(f"{ty} {space}"), f"memref<8x{ty}, {WORKGROUP}>"
            for op, kind in (FLOAT_ATOMICS if ty.fraction else ATOMICS).items():
                values = reducible(rng, kind, ty, (13, 8))
                p.buffer(f"{op}_in", ty, values[1:]).buffer(op, ty, values[0], fold(kind, ty, values))
                p.checks[-1].zeros_alike = "num" in kind
                if space == "global":
                    body = f"""%v = memref.load %{op}_in[%bx, %tx] : ${op}_in
                        %old = memref.atomic_rmw {op} %v, %{op}[%tx] : ({ty}, ${op}) -> {ty}"""
                    p.host += launch(body, [8], [12])
                    continue
                body = f"""%v = memref.load %{op}_in[%ty, %tx] : ${op}_in
                    %id = arith.ori %tx, %ty : index\n%leads = arith.cmpi eq, %id, %c0 : index
                    scf.if %leads {{ memref.copy %{op}, %cells : ${op} to {cells} }}\ngpu.barrier
                    %old = memref.atomic_rmw {op} %v, %cells[%tx] : ({ty}, {cells}) -> {ty}\ngpu.barrier
                    scf.if %leads {{ memref.copy %cells, %{op} : {cells} to ${op} }}"""
                p.host += launch(body, [8, 12], more=f"workgroup(%cells : {cells})")
            yield p
        a, b = rng.integers(-20, 20, (2, 8))
        subtract = "subf" if ty.fraction else "subi"
        body = f"""%v = memref.load %b[%tx] : $b
            %first = memref.atomic_rmw assign %v, %a[%tx] : ({ty}, $a) -> {ty}
            %second = memref.generic_atomic_rmw %a[%tx] : $a {{
            ^bb0(%now: {ty}):
              %new = arith.{subtract} %now, %first : {ty}
              memref.atomic_yield %new : {ty} }}
            %third = memref.atomic_rmw mul{subtract[-1]} %v, %b[%tx] : ({ty}, $b) -> {ty}
            memref.store %first, %first_old[%tx] : $a
            memref.store %third, %third_old[%tx] : $a"""
        p = Program(f"{ty} old values", launch(body, [8])).buffer("a", ty, a, b - a).buffer("b", ty, b, b * b)
        yield p.output("first_old", ty, a).output("third_old", ty, b)
