"""Assignments, branches and loops."""

import numpy as np

from conformance.differential.choices import Choices, Place, statement
from conformance.differential.tree import WORD, Body, Kind, Machine, Statement, Variable, Writer
from conformance.differential.vectors import below, remainder
from conformance.numbers import I1, Array


@statement(8)
def assignment(c: Choices, _: Place) -> Statement:
    variable = c.variable()
    return Statement(
        lambda out, value: out.names.update({variable: value}),
        lambda machine, values: machine.assign(variable, values),
        (c.value(variable.kind),),
        assigns=(variable,),
    )


class Regions:
    """Writes one operation with regions, through which the variables that `bodies` assign are passed."""

    def __init__(self, out: Writer, *bodies: Body, also: tuple[Variable, ...] = ()) -> None:
        self.out, self.before, self.name = out, dict(out.names), f"%r{len(out.lines)}"
        self.variables = list(dict.fromkeys([*also, *(it for body in bodies for it in body.assigned())]))
        self.types = ", ".join(str(it.kind) for it in self.variables)
        self.arguments = [f"{self.name}_{it.name}" for it in self.variables]
        self.bindings = ", ".join(f"{self.name}_{it.name} = {out.names[it]}" for it in self.variables)

    def open(self, text: str) -> None:
        self.out.lines.append(f"{self.name}:{len(self.variables)} = {text}" if self.variables else text)

    def region(self, body: Body, has_arguments: bool = False, end: str = "}") -> None:
        arguments = dict(zip(self.variables, self.arguments, strict=True)) if has_arguments else {}
        self.out.names = self.before | arguments
        body.write(self.out)
        self.out.lines.append(f"scf.yield {self.current()}\n{end}")

    def current(self) -> str:
        return ", ".join(self.out.names[it] for it in self.variables) + (f" : {self.types}" if self.variables else "")

    def close(self) -> None:
        self.out.names = self.before | {it: f"{self.name}#{number}" for number, it in enumerate(self.variables)}


def write_branch(out: Writer, condition: str, then: Body, otherwise: Body) -> None:
    regions = Regions(out, then, otherwise)
    regions.open(f"scf.if {condition} -> ({regions.types}) {{")
    regions.region(then, end="} else {")
    regions.region(otherwise)
    regions.close()


def run_cases(machine: Machine, chosen: Array, *bodies: Body) -> None:
    for number, body in enumerate(bodies):
        with machine.only(chosen == number):
            body.evaluate(machine)


@statement(2)
def branch(c: Choices, place: Place) -> Statement | None:
    if not place.depth:
        return None
    inner = Place(place.depth - 1, is_uniform=False)
    return Statement(
        write_branch,
        lambda machine, condition, *bodies: run_cases(machine, condition[:, 0] == 0, *bodies),
        (c.value(Kind(I1)),),
        (c.body(inner), c.body(inner, 0, 2)),
    )


@statement(0.5)
def switch(c: Choices, place: Place) -> Statement | None:
    if not place.depth:
        return None

    def emit(out: Writer, key: str, *bodies: Body) -> None:
        key, regions = below(out, key, 4), Regions(out, *bodies)
        regions.open(f"scf.index_switch {key} {'-> ' + regions.types if regions.variables else ''} case 0 {{")
        for body, end in zip(bodies, ("} case 1 {", "} default {", "}"), strict=True):
            regions.region(body, end=end)
        regions.close()

    def run(machine: Machine, key: Array, *bodies: Body) -> None:
        run_cases(machine, np.minimum(remainder(key, 4), 2), *bodies)

    bodies = tuple(c.body(Place(place.depth - 1, is_uniform=False), 0, 2) for _ in range(3))
    return Statement(emit, run, (c.value(WORD),), bodies)


@statement(2)
def loop(c: Choices, place: Place) -> Statement | None:
    """Takes a fixed number of turns, or as many as a value says. The first variable gets each turn's number."""
    if not place.depth:
        return None
    most, is_uniform, is_while, counter = c.between(1, 5), c.chance(0.4), c.chance(0.3), c.variables[0]

    def emit(out: Writer, count: str, body: Body) -> None:
        count, regions = f"%c{most}" if is_uniform else below(out, count, most + 1), Regions(out, body, also=(counter,))
        turn = f"{regions.name}_turn"
        numbering = Statement(lambda out: out.names.update({counter: number_of(out, turn)}), lambda _: None)
        body = Body((numbering, *body.statements))
        if is_while:
            write_while(regions, turn, count, body)
        else:
            regions.open(
                f"scf.for {turn} = %c0 to {count} step %c1 iter_args({regions.bindings}) -> ({regions.types}) {{"
            )
            regions.region(body, has_arguments=True)
        regions.close()

    def run(machine: Machine, count: Array, body: Body) -> None:
        for turn in range(most):
            with machine.only(is_uniform | (turn < remainder(count, most + 1))):
                machine.assign(counter, np.full((1, 1), turn))
                body.evaluate(machine)

    body = c.body(Place(place.depth - 1, place.is_uniform and is_uniform))
    return Statement(emit, run, (c.value(WORD),), (body,), (counter,))


def number_of(out: Writer, index: str) -> str:
    return out.value(f"arith.index_cast {index} : index to i32")


def write_while(regions: Regions, turn: str, count: str, body: Body) -> None:
    out, types, pairs = regions.out, f"{regions.types}, index", zip(regions.arguments, regions.variables, strict=True)
    out.lines.append(f"""{regions.name}:{len(regions.variables) + 1} =
        scf.while ({regions.bindings}, {turn} = %c0) : ({types}) -> ({types}) {{
          {turn}_is_due = arith.cmpi ult, {turn}, {count} : index
          scf.condition({turn}_is_due) {", ".join(regions.arguments)}, {turn} : {types}
        }} do {{
        ^bb0({", ".join(f"{name}: {it.kind}" for name, it in pairs)}, {turn}: index):""")
    out.names = regions.before | dict(zip(regions.variables, regions.arguments, strict=True))
    body.write(out)
    following = out.value(f"arith.addi {turn}, %c1 : index")
    out.lines.append(f"scf.yield {', '.join(out.names[it] for it in regions.variables)}, {following} : {types}\n}}")
