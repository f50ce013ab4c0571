"""Loops that are mapped to blocks and threads."""

from collections.abc import Iterator

import numpy as np
from numpy.random import Generator

from conformance.numbers import I32
from conformance.programs import WORKGROUP, Chip, Program, family, launch


def forall(variables: str, bounds: str, mapping: str, body: str) -> str:
    units = ", ".join(f"#gpu.{'block' if it[0] == 'b' else 'thread'}<{it[1]}>" for it in mapping.split())
    return f"scf.forall ({variables}) {bounds} {{\n{body}\n}} {{mapping = [{units}]}}\n"


def count(place: str) -> str:
    return f"memref.atomic_rmw addi %i1, %counts[{place}] : (i32, $counts) -> i32\n"


@family
def mapped_loops(rng: Generator, _: Chip) -> Iterator[Program]:
    """Every iteration of a loop runs once, and sees what earlier loops wrote."""
    for mapping in ("bx by tx", "by bx tz", "tx ty tz", "bz ty tx", "bx tx ty"):
        low, step = rng.integers(0, 3, 3), rng.integers(1, 4, 3)
        high, expected, (outer, inner) = low + rng.integers(1, 9, 3), np.zeros((11, 11, 11), int), mapping.split(" ", 1)
        expected[tuple(map(slice, low, high, step))] = 1
        ranges = [
            f"= ({', '.join(map(str, low[it]))}) to ({', '.join(f'%c{n}' for n in high[it])}) " for it in np.s_[:1, 1:]
        ]
        steps = [f"step ({', '.join(map(str, step[it]))})" for it in np.s_[:1, 1:]]
        nest = forall(
            "%i", ranges[0] + steps[0], outer, forall("%j, %k", ranges[1] + steps[1], inner, count("%i, %j, %k"))
        )
        blocks = [2] if "b" in mapping else [1]
        for name, host in (("on the host", nest), ("in a launch", launch(nest, [3, 2, 2], blocks))):
            yield Program(f"forall {mapping} {name}", host).buffer("counts", I32, expected * 0, expected)
    body = count("%i, %c4") + forall("%j", "in (4)", "tx", count("%i, %j"))
    p = Program("forall with a statement beside the threads' loop", forall("%i", "in (3)", "bx", body))
    yield p.buffer("counts", I32, np.zeros((3, 5), int), np.ones((3, 5), int))
    body = forall("%j", "in (4)", "tx", count("%i, %j")) + forall("%j, %k", "in (2, 2)", "tx ty", count("%i, %c4"))
    p = Program("forall with siblings of two ranks", forall("%i", "in (3)", "bx", body))
    yield p.buffer("counts", I32, np.zeros((3, 5), int), [[1, 1, 1, 1, 4]] * 3)
    a = rng.integers(-99, 99, (3, 40))
    for name, op, space, outer in (
        ("workgroup memory", "alloc", f", {WORKGROUP}", "bx"),
        ("a plain alloc", "alloc", "", "bx"),
        ("an argument, inside a threads' loop", "", "", "ty"),
    ):
        tile, at = (f"memref<40xi32{space}>", "") if op else ("$tile", "%i, ")
        fill = f"%v = memref.load %a[%i, %j] : $a\nmemref.store %v, %tile[{at}%j] : {tile}"
        drain = f"""%k = arith.subi %c39, %j : index\n%v = memref.load %tile[{at}%k] : {tile}
            memref.store %v, %b[%i, %j] : $b"""
        body = f"%tile = memref.{op}() : {tile}\n" if op else ""
        body += "".join(forall("%j", "in (40)", "tx", it) for it in (fill, drain))
        p = Program(f"forall that exchanges through {name}", forall("%i", "in (3)", outer, body))
        p.buffer("a", I32, a).output("b", I32, a[:, ::-1])
        yield p if op else p.output("tile", I32, a)
    for x, y in (("block_x", "thread_x"), ("thread_y", "block_z"), ("sequential", "thread_x")):
        units = ", ".join(
            f"#gpu.loop_dim_map<processor = {it}, map = (d0) -> (d0), bound = (d0) -> (d0)>" for it in (x, y)
        )
        expected = np.zeros((12, 12), int)
        expected[1:10:2, 2:12:3] = 1
        host = f"""scf.parallel (%i, %j) = (%c1, %c2) to (%c10, %c12) step (%c2, %c3) {{
            {count("%i, %j")}scf.reduce }} {{mapping = [{units}]}}"""
        yield Program(f"parallel {x} {y}", host).buffer("counts", I32, expected * 0, expected)
