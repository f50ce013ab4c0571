"""Branches, loops and calls under divergence, and the `affine` and `linalg` forms of them."""

from collections.abc import Iterator

import numpy as np
from numpy.random import Generator

from conformance.numbers import F16, F32, I1, I32
from conformance.programs import Chip, Lanes, Program, family, launch

FUNCTIONS = """
func.func @double(%x: i32) -> i32 {
  %y = arith.addi %x, %x : i32
  func.return %y : i32
}
func.func @classify(%x: i32) -> i32 {
  %c7 = arith.constant 7 : i32
  %unset = ub.poison : i32
  %kind = arith.andi %x, %c7 : i32
  %is_sound = arith.cmpi ule, %kind, %c7 : i32
  cf.assert %is_sound, "three bits are at most 7"
  cf.cond_br %is_sound, ^choose, ^never
^choose:
  cf.switch %kind : i32, [default: ^done(%x, %unset : i32, i32), 1: ^done(%c7, %x : i32, i32), 4: ^twice]
^twice:
  %y = func.call @double(%x) : (i32) -> i32
  cf.br ^done(%y, %y : i32, i32)
^never:
  ub.unreachable
^done(%result: i32, %unused: i32):
  func.return %result : i32
}"""


@family
def control_flow(rng: Generator, _: Chip) -> Iterator[Program]:
    p, a = Lanes("branches and calls", (70, 1, 1)), rng.integers(0, 200, 70)
    p.outer, x = FUNCTIONS, p.read(I32, a)
    i = p.value(f"arith.index_cast {x} : i32 to index")
    p.write(
        "blocks",
        p.value(f"func.call @classify({x}) : (i32) -> i32"),
        I32,
        np.select([a % 8 == 1, a % 8 == 4], [7, 2 * a], a),
    )
    double, classify = (p.value(f"func.constant @{name} : (i32) -> i32") for name in ("double", "classify"))
    chosen = p.value(f"arith.select {p.read(I1, (a % 8 != 1) * 1)}, {double}, {classify} : (i32) -> i32")
    p.write(
        "indirect", p.value(f"func.call_indirect {chosen}({x}) : (i32) -> i32"), I32, np.where(a % 8 == 1, 7, 2 * a)
    )
    halvings = p.value(
        f"""scf.while (%n = {x}, %count = %i0) : (i32, i32) -> (i32, i32) {{
        %goes_on = arith.cmpi ne, %n, %i0 : i32\nscf.condition(%goes_on) %n, %count : i32, i32
      }} do {{\n^bb0(%n: i32, %count: i32):
        %half = arith.shrui %n, %i1 : i32\n%more = arith.addi %count, %i1 : i32
        scf.yield %half, %more : i32, i32 }}""",
        2,
    )
    p.write("while", f"{halvings}#1", I32, np.frexp(a)[1])
    rest = p.value(f"arith.remui {i}, %c5 : index")
    switch = p.value(f"""scf.index_switch {rest} -> i32 case 1 {{ scf.yield %i9 : i32 }}
        case 3 {{ %inner = scf.execute_region -> i32 {{ scf.yield %i8 : i32 }}\nscf.yield %inner : i32 }}
        default {{ scf.yield {x} : i32 }}""")
    p.write("index_switch", switch, I32, np.select([a % 5 == 1, a % 5 == 3], [9, 8], a))
    total = p.value(f"""scf.parallel (%k) = (%c0) to ({i}) step (%c1) init (%i0) -> i32 {{
        %term = arith.index_cast %k : index to i32
        scf.reduce(%term : i32) {{\n^bb0(%l: i32, %r: i32):
          %s = arith.addi %l, %r : i32\nscf.reduce.return %s : i32 }} }}""")
    p.write("parallel", total, I32, a * (a - 1) // 2)
    yield p


@family
def affine_forms(rng: Generator, _: Chip) -> Iterator[Program]:
    p, a = Lanes("indices", (64, 1, 1)), rng.integers(0, 60, 64)
    i = p.value(f"arith.index_cast {p.read(I32, a)} : i32 to index")
    parts = p.value(f"affine.delinearize_index {i} into (3, 4, 5) : index, index, index", 3)
    results = {
        f"affine.min affine_map<(i) -> (i - 30, (i - 30) floordiv 4, 2)>({i})": np.minimum(
            np.minimum(a - 30, (a - 30) // 4), 2
        ),
        f"affine.max affine_map<(i) -> ((i - 30) mod 7, (i - 30) ceildiv 3)>({i})": np.maximum(
            (a - 30) % 7, -((30 - a) // 3)
        ),
        f"affine.linearize_index [{parts}#2, {parts}#0] by (5, 3) : index": a % 5 * 3 + a // 20,
        f"affine.if affine_set<(i) : (i - 20 >= 0)>({i}) -> index {{ affine.yield {parts}#1 : index }} "
        "else { affine.yield %c9 : index }": np.where(a >= 20, a // 5 % 4, 9),
    }
    for op, expected in results.items():
        p.write(op.split()[0], p.value(f"arith.index_cast {p.value(op)} : index to i32"), I32, expected)
    total = p.value(f"""affine.parallel (%k) = (0) to (symbol({i})) reduce ("addi") -> i32 {{
        %term = arith.index_cast %k : index to i32\naffine.yield %term : i32 }}""")
    p.write("affine.parallel", total, I32, a * (a - 1) // 2)
    yield p
    a = rng.integers(-9, 9, (4, 6))
    body = """affine.for %i = 0 to 4 {
        affine.prefetch %a[%i, 0], read, locality<3>, data : $a
        %row = affine.vector_load %a[3 - %i, 2] : $a, vector<4xf32>
        affine.vector_store %row, %b[%i, 0] : $b, vector<4xf32> }
        scf.forall (%i) in (1) { scf.forall.in_parallel {} }"""
    yield Program("vectors", launch(body)).buffer("a", F32, a).output("b", F32, a[::-1, 2:])


@family
def linear_algebra(rng: Generator, _: Chip) -> Iterator[Program]:
    for ty in (I32, F16, F32):
        a, b, letter = rng.integers(-4, 5, (3, 4)), rng.integers(-4, 5, (4, 5)), "f" if ty.fraction else "i"
        body = f"""%one = arith.constant {1.0 if ty.fraction else 1} : {ty}
            linalg.fill ins(%one : {ty}) outs(%c : $c)\nlinalg.fill ins(%one : {ty}) outs(%sums : $sums)
            linalg.matmul ins(%a, %b : $a, $b) outs(%c : $c)
            linalg.transpose ins(%a : $a) outs(%turned : $turned) permutation = [1, 0]
            linalg.reduce {{ arith.add{letter} }} ins(%b : $b) outs(%sums : $sums) dimensions = [0]
            linalg.generic {{indexing_maps = [affine_map<(i, j) -> (j)>, affine_map<(i, j) -> (i, j)>],
                iterator_types = ["parallel", "parallel"]}} ins(%sums : $sums) outs(%c : $c) {{
            ^bb0(%x: {ty}, %y: {ty}):\n%z = arith.sub{letter} %y, %x : {ty}\nlinalg.yield %z : {ty} }}"""
        p = Program(ty.name, launch(body)).buffer("a", ty, a).buffer("b", ty, b).output("turned", ty, a.T)
        yield p.output("sums", ty, b.sum(0) + 1).output("c", ty, a @ b - b.sum(0))
