"""Small graphs of blocks, with several back edges and exits, which each thread walks in its own way. AMD's back end
must give such a graph a structure, and structured control flow seldom makes one. Some blocks reduce over the wave, with
constants that the threads on other paths hold too."""

from dataclasses import dataclass

import numpy as np

from conformance.numbers import I32
from conformance.peepholes.drawing import Draw
from conformance.programs import Check, Program, launch_func

THREADS = 64
# The bits that decide a thread's branches. After them it takes each block's way forward.
BITS = 20
MASK = (1 << 32) - 1
# What a thread takes from block to block.
STATE = ("total", "mark", "own", "shared")
# The operand of every reduction in every thread. So it is also the result, whichever threads take part.
SAME = 0x40490FDB
# Each reduction with its type, and the constants that its lowering may keep in a register.
REDUCTIONS = [
    ("maxui", "i32", [0]),
    ("and", "i32", [MASK]),
    ("minsi", "i32", [0x7FFFFFFF]),
    ("maxsi", "i32", [0x80000000]),
    ("maximumf", "f32", [0xFF800000, 0x7FC00000]),
    ("minimumf", "f32", [0x7F800000, 0x7FC00000]),
    ("maxnumf", "f32", [0xFFC00000, 0x7FC00000]),
]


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
    reduces: bool
    # The edges, of `taken` and `forward`, that set the mark. On the others it is kept.
    marks: tuple[str, ...]
    # Whether they set it to the graph's constant, and not to the total so far.
    marks_constant: bool


class Graph:
    def __init__(self, draw: Draw) -> None:
        count = draw.random.randrange(3, 9)
        uniform_share, reducing_share = draw.one_of([0.0, 0.2, 0.6]), draw.one_of([0.0, 0.4])
        self.reduction, self.reduced_type, constants = draw.one_of(REDUCTIONS)
        self.constant = draw.one_of(constants)
        self.blocks = []
        for number in range(count):
            forward = min(number + draw.one_of([1, 1, 1, 2, 3]), count)
            taken = draw.one_of([forward, draw.random.randrange(count + 1), *[draw.random.randrange(number + 1)] * 2])
            block = Block(
                taken,
                forward,
                is_uniform=draw.chance(uniform_share),
                stores=draw.chance(0.4),
                computes=draw.chance(0.7),
                reduces=draw.chance(reducing_share),
                marks=draw.one_of([(), (), ("taken",), ("forward",)]),
                marks_constant=draw.chance(2 * reducing_share),
            )
            self.blocks.append(block)
        self.own = [draw.random.getrandbits(BITS) for _ in range(THREADS)]
        self.shared = draw.random.getrandbits(BITS)

    def __str__(self) -> str:
        return " ".join(f"{number}→{block.taken},{block.forward}" for number, block in enumerate(self.blocks))

    def walk(self, own: int) -> tuple[int, int]:
        """A thread's result, and the last that it stored on the way."""
        number, total, mark, stored, shared = 0, 1, 0, 0, self.shared
        while number < len(self.blocks):
            block = self.blocks[number]
            total = total * 3 + number & MASK if block.computes else total
            total = total + SAME & MASK if block.reduces else total
            stored = (total ^ mark) if block.stores else stored
            edge = "forward"
            if block.taken != block.forward:
                edge = "taken" if (shared if block.is_uniform else own) & 1 else "forward"
                own, shared = (own, shared >> 1) if block.is_uniform else (own >> 1, shared)
            if edge in block.marks:
                mark = self.constant if block.marks_constant else total
            number = getattr(block, edge)
        return total - mark & MASK, stored

    def kernel(self, row: int) -> str:
        last = len(self.blocks)
        numbers = "".join(f"%n{n} = arith.constant {n} : i32\n" for n in range(last + 1))
        parameters = "%bits: $bits, %same: $same, %totals: $totals, %stored: $stored, %shared: i32"
        return f"""gpu.func @graph{row}({parameters}) kernel {{
            {numbers}%row = arith.constant {row} : index
            %thread = gpu.thread_id x
            %own = memref.load %bits[%row, %thread] : $bits
            %word = memref.load %same[%thread] : $same
            %operand = arith.bitcast %word : i32 to {self.reduced_type}
            %constant = arith.constant {self.constant:#x} : i32
            cf.br {jump(0, "%n1", "%n0", "%own", "%shared")}
            {"".join(text_of(self, number) for number in range(last))}
            {label(last)}
            %result = arith.subi %total{last}, %mark{last} : i32
            memref.store %result, %totals[%row, %thread] : $totals
            gpu.return
            }}\n"""


def label(number: int) -> str:
    return f"^b{number}({', '.join(f'%{name}{number}: i32' for name in STATE)}):\n"


def jump(number: int, *state: str) -> str:
    return f"^b{number}({', '.join(state)} : {', '.join('i32' for _ in state)})"


def text_of(graph: Graph, number: int) -> str:
    block = graph.blocks[number]
    total, mark, own, shared = (f"%{name}{number}" for name in STATE)
    text = label(number)
    if block.computes:
        text += f"%times{number} = arith.muli {total}, %n3 : i32\n"
        total = f"%sum{number}"
        text += f"{total} = arith.addi %times{number}, %n{number} : i32\n"
    if block.reduces:
        ty = graph.reduced_type
        text += f"""%reduced{number} = gpu.subgroup_reduce {graph.reduction} %operand : ({ty}) -> {ty}
            %term{number} = arith.bitcast %reduced{number} : {ty} to i32
            %more{number} = arith.addi {total}, %term{number} : i32\n"""
        total = f"%more{number}"
    if block.stores:
        text += f"%both{number} = arith.xori {total}, {mark} : i32\n"
        text += f"memref.store %both{number}, %stored[%row, %thread] : $stored\n"
    if block.taken != block.forward:
        bits, rest = shared if block.is_uniform else own, f"%rest{number}"
        text += f"%bit{number} = arith.trunci {bits} : i32 to i1\n{rest} = arith.shrui {bits}, %n1 : i32\n"
        own, shared = (own, rest) if block.is_uniform else (rest, shared)
    new_mark = "%constant" if block.marks_constant else total
    taken, forward = (
        jump(getattr(block, edge), total, new_mark if edge in block.marks else mark, own, shared)
        for edge in ("taken", "forward")
    )
    return text + (
        f"cf.br {forward}\n" if block.taken == block.forward else f"cf.cond_br %bit{number}, {taken}, {forward}\n"
    )


def program_of(graphs: list[Graph]) -> Program:
    p = Program("graphs", kernels="".join(graph.kernel(row) for row, graph in enumerate(graphs)))
    p.buffer("bits", I32, [graph.own for graph in graphs])
    p.buffer("same", I32, [SAME] * THREADS)
    for name in ("totals", "stored"):
        p.buffers[name] = (I32, np.zeros((len(graphs), THREADS), np.uint64))
    for row, graph in enumerate(graphs):
        arguments = f"%bits : $bits, %same : $same, %totals : $totals, %stored : $stored, %i{graph.shared} : i32"
        p.host += "gpu.launch_func " + launch_func(f"graph{row}", arguments, [THREADS])
        for name, expected in zip(
            ("totals", "stored"), np.array([graph.walk(own) for own in graph.own]).T, strict=True
        ):
            p.checks.append(Check(f"{name} of {graph}", name, row, I32, expected, np.ones(THREADS, bool)))
    return p
