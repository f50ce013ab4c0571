"""Small graphs of blocks, with several back edges and exits, which each thread walks in its own way. AMD's back end must
give such a graph a structure, and structured control flow seldom makes one."""

from dataclasses import dataclass

import numpy as np

from conformance.numbers import I32
from conformance.peepholes.drawing import Draw
from conformance.programs import Check, Program, launch_func

THREADS = 64
# The bits that decide a thread's branches. After them it takes each block's way forward.
BITS = 20
MASK = (1 << 32) - 1


@dataclass(frozen=True)
class Block:
    # Where it goes if the next bit is set, which may be anywhere, and where otherwise, which is further on.
    taken: int
    forward: int
    # Whether the bit is the same for all threads.
    is_uniform: bool
    # A block that stores cannot be turned into a choice of values, and one that computes nothing can be merged away.
    stores: bool
    computes: bool


class Graph:
    def __init__(self, draw: Draw) -> None:
        count = draw.random.randrange(3, 9)
        self.blocks = []
        for number in range(count):
            forward = min(number + draw.one_of([1, 1, 1, 2, 3]), count)
            taken = draw.one_of([forward, draw.random.randrange(count + 1), *[draw.random.randrange(number + 1)] * 2])
            self.blocks.append(Block(taken, forward, draw.chance(0.2), draw.chance(0.4), draw.chance(0.8)))
        self.own = [draw.random.getrandbits(BITS) for _ in range(THREADS)]
        self.shared = draw.random.getrandbits(BITS)

    def __str__(self) -> str:
        return " ".join(f"{number}→{block.taken},{block.forward}" for number, block in enumerate(self.blocks))

    def walk(self, own: int) -> tuple[int, int]:
        """A thread's result, and the last that it stored on the way."""
        number, total, stored, shared = 0, 1, 0, self.shared
        while number < len(self.blocks):
            block = self.blocks[number]
            total = total * 3 + number & MASK if block.computes else total
            stored = total if block.stores else stored
            is_taken = (shared if block.is_uniform else own) & 1
            if block.taken != block.forward:
                own, shared = (own, shared >> 1) if block.is_uniform else (own >> 1, shared)
            number = block.taken if is_taken else block.forward
        return total, stored

    def kernel(self, row: int) -> str:
        state, types = "(%total{0}: i32, %own{0}: i32, %shared{0}: i32)", "i32, i32, i32"
        numbers = "".join(f"%n{n} = arith.constant {n} : i32\n" for n in range(len(self.blocks) + 1))
        text = f"""gpu.func @graph{row}(%bits: $bits, %totals: $totals, %stored: $stored, %shared: i32) kernel {{
            {numbers}%row = arith.constant {row} : index\n%thread = gpu.thread_id x
            %own = memref.load %bits[%row, %thread] : $bits\ncf.br ^b0(%n1, %own, %shared : {types})\n"""
        for number, block in enumerate(self.blocks):
            total, own, shared = (f"%{name}{number}" for name in ("total", "own", "shared"))
            text += f"^b{number}{state.format(number)}:\n"
            if block.computes:
                text += f"%times{number} = arith.muli {total}, %n3 : i32\n"
                total = f"%sum{number}"
                text += f"{total} = arith.addi %times{number}, %n{number} : i32\n"
            if block.stores:
                text += f"memref.store {total}, %stored[%row, %thread] : $stored\n"
            if block.taken == block.forward:
                text += f"cf.br ^b{block.forward}({total}, {own}, {shared} : {types})\n"
                continue
            bits, rest = shared if block.is_uniform else own, f"%rest{number}"
            passed = f"({total}, {own if block.is_uniform else rest}, {rest if block.is_uniform else shared} : {types})"
            text += f"""%bit{number} = arith.trunci {bits} : i32 to i1\n{rest} = arith.shrui {bits}, %n1 : i32
                cf.cond_br %bit{number}, ^b{block.taken}{passed}, ^b{block.forward}{passed}\n"""
        last = len(self.blocks)
        return f"{text}^b{last}{state.format(last)}:\nmemref.store %total{last}, %totals[%row, %thread] : $totals\ngpu.return\n}}\n"


def program_of(graphs: list[Graph]) -> Program:
    p = Program("graphs", kernels="".join(graph.kernel(row) for row, graph in enumerate(graphs)))
    p.buffer("bits", I32, [graph.own for graph in graphs])
    for name in ("totals", "stored"):
        p.buffers[name] = (I32, np.zeros((len(graphs), THREADS), np.uint64))
    for row, graph in enumerate(graphs):
        arguments = f"%bits : $bits, %totals : $totals, %stored : $stored, %i{graph.shared} : i32"
        p.host += "gpu.launch_func " + launch_func(f"graph{row}", arguments, [THREADS])
        for name, expected in zip(("totals", "stored"), np.array([graph.walk(own) for own in graph.own]).T, strict=True):
            p.checks.append(Check(f"{name} of {graph}", name, row, I32, expected, np.ones(THREADS, bool)))
    return p
