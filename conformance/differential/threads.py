"""What threads do together: subgroup operations, also under divergence, and exchanges through workgroup memory."""

import numpy as np

from conformance.differential.choices import Choices, Place, statement
from conformance.differential.tree import WORD, Expression, Kind, Machine, Statement, Variable, Writer
from conformance.differential.vectors import below, exact_reductions, remainder
from conformance.families.reducing import fold
from conformance.numbers import INTEGERS, Array
from conformance.programs import WORKGROUP


def assigning(variable: Variable, value: Expression) -> Statement:
    """Shrinking may change the operands of `value`, but cannot move it to where other threads are active."""
    return Statement(
        lambda out, *names: out.names.update({variable: value.emit(out, *names)}),
        lambda machine, *values: machine.assign(variable, variable.kind.fit(value.compute(machine, *values))),
        value.operands,
        assigns=(variable,),
    )


def reduce_groups(machine: Machine, groups: Array, how: str, kind: Kind, values: Array) -> Array:
    results = values.copy()
    for group in np.unique(groups[machine.active]):
        results[groups == group] = fold(how, kind.ty, values[(groups == group) & machine.active])
    return results


@statement(2)
def subgroup_reduce(c: Choices, place: Place) -> Statement:
    variable, size = c.variable(), c.one_of([0, 0, 1, 2, 4, 8, 16, 32])
    kind, how = variable.kind, c.one_of(exact_reductions(variable.kind))
    stride = c.one_of([it for it in (1, 1, 2, 4) if size * it <= 32])
    form = "uniform " if place.is_uniform and c.chance(0.5) else ""
    form += f"cluster(size = {size}, stride = {stride})" if size else ""

    def emit(out: Writer, a: str) -> str:
        return out.value(f"gpu.subgroup_reduce {how} {a} {form} : ({kind}) -> {kind}")

    def compute(machine: Machine, a: Array) -> Array:
        groups = np.arange(machine.threads) & ~((size - 1) * stride if size else machine.lanes - 1)
        return reduce_groups(machine, groups, how, kind, a)

    return assigning(variable, Expression(kind, emit, compute, (c.value(kind),)))


@statement(1)
def first_lane(c: Choices, _: Place) -> Statement:
    variable = c.variable()
    kind = variable.kind

    def emit(out: Writer, a: str) -> str:
        return out.value(f"gpu.subgroup_broadcast {a}, first_active_lane : {kind}")

    def compute(machine: Machine, a: Array) -> Array:
        subgroups = np.arange(machine.threads) // machine.lanes
        return np.asarray(a[np.argmax((subgroups[:, None] == subgroups) & machine.active, axis=1)])

    return assigning(variable, Expression(kind, emit, compute, (c.value(kind),)))


@statement(1.5)
def shuffle(c: Choices, place: Place) -> Statement | None:
    """The first lanes of each subgroup branch off to shuffle. One that has no source keeps its value."""
    width = c.one_of([1, 2, 3, 4, 6, 8, 16, 20, 32])
    if not place.is_uniform or 0 < c.threads % 32 < width:
        return None
    variable, mode = c.variable(), c.one_of(["xor", "up", "down", "idx"])
    kind = variable.kind

    def emit(out: Writer, a: str, offset: str) -> str:
        takes_part = out.value(f"arith.cmpi ult, {out.value('gpu.lane_id')}, %c{width} : index")
        offset = out.value(f"arith.remui {offset}, %i{width} : i32")
        return out.value(f"""scf.if {takes_part} -> {kind} {{
            %moved, %is_valid = gpu.shuffle {mode} {a}, {offset}, %i{width} : {kind}
            %chosen = arith.select %is_valid, %moved, {a} : {kind}
            scf.yield %chosen : {kind} }} else {{ scf.yield {a} : {kind} }}""")

    def compute(machine: Machine, a: Array, offset: Array) -> Array:
        thread, offset = np.arange(machine.threads), remainder(offset, width)
        lane = thread % machine.lanes
        source = {"xor": lane ^ offset, "up": lane - offset, "down": lane + offset, "idx": offset}[mode]
        return np.asarray(
            a[np.where((lane < width) & (source >= 0) & (source < width), thread - lane + source, thread)]
        )

    return assigning(variable, Expression(kind, emit, compute, (c.value(kind), c.value(WORD))))


@statement(0.5)
def all_reduce(c: Choices, place: Place) -> Statement | None:
    variable = c.variable()
    kind, how = variable.kind, c.one_of(exact_reductions(variable.kind))
    if not place.is_uniform or kind.length:
        return None

    def emit(out: Writer, a: str) -> str:
        return out.value(f"gpu.all_reduce {how} {a} uniform {{}} : ({kind}) -> {kind}")

    def compute(_: Machine, a: Array) -> Array:
        return fold(how, kind.ty, a)[None]

    return assigning(variable, Expression(kind, emit, compute, (c.value(kind),)))


@statement(1.5)
def exchange(c: Choices, place: Place) -> Statement | None:
    """Each thread stores a value, may change another's with an atomic, and then takes the one that it asks for."""
    if not place.is_uniform:
        return None
    variable, count = c.variable(), c.threads
    kind, memory = variable.kind, f"memref<{count}x{variable.kind}, {WORKGROUP}>"
    atomics = {"addi": np.add, "maxs": np.maximum, "mins": np.minimum, "andi": np.bitwise_and, "ori": np.bitwise_or}
    atomic = c.one_of(list(atomics)) if kind.ty in INTEGERS and not kind.length and c.chance(0.6) else None

    def emit(out: Writer, a: str, source: str) -> str:
        shared, source = out.value(f"memref.alloc() : {memory}"), below(out, source, count)
        out.lines.append(f"memref.store {a}, {shared}[%thread] : {memory}\ngpu.barrier")
        if atomic:
            out.value(f"memref.atomic_rmw {atomic} {a}, {shared}[{source}] : ({kind}, {memory}) -> {kind}\ngpu.barrier")
        return out.value(f"memref.load {shared}[{source}] : {memory}\ngpu.barrier")

    def compute(_: Machine, a: Array, source: Array) -> Array:
        shared, source = a.copy(), remainder(source, count)
        if atomic:
            atomics[atomic].at(shared, source, a)
        return np.asarray(shared[source])

    return assigning(variable, Expression(kind, emit, compute, (c.value(kind), c.value(WORD))))
