"""Puts many patterns in one kernel, with their inputs in one of several forms."""

import functools
from dataclasses import dataclass

import numpy as np

from conformance.numbers import I1, I32, Array, Type, value_type
from conformance.peepholes.terms import Term, resize, wrap
from conformance.programs import Check, Program, launch, with_constants

NAMES = "xyzw"
SAMPLES = 256


@dataclass(frozen=True)
class Form:
    """How a kernel gets its inputs. A back end has other instructions, and so other patterns, for each."""

    name: str
    threads: int
    blocks: int
    # The elements of each vector, or 0 for scalars.
    lanes: int = 0
    # The variables that are the same in all of a block's threads, and that the compiler knows to be.
    uniform: str = ""
    # Whether the inputs are constants, so that the compiler works out the results.
    is_constant: bool = False

    @property
    def samples(self) -> int:
        return self.threads * self.blocks * max(self.lanes, 1)


FORMS = [
    Form("scalars", 64, 4),
    Form("uniform", 1, 96, uniform=NAMES),
    Form("mixed", 16, 16, uniform="x"),
    Form("pairs", 64, 2, lanes=2),
    Form("triples", 64, 1, lanes=3),
    Form("quads", 64, 1, lanes=4),
    Form("octets", 32, 1, lanes=8),
    Form("constants", 1, 1, lanes=16, is_constant=True),
]


@functools.cache
def inputs(ty: Type) -> Array:
    """A row for each variable. Many values are edges, and many are equal to the first row's, or beside them."""
    rng, shape = np.random.default_rng([ty.bits, ty.fraction]), (len(NAMES), SAMPLES)
    if ty.fraction:
        # The last are beside ties of the narrower types, where rounding twice shows.
        near_ties = [
            1 + 2.0**-11 + 2.0**-30,
            1 + 2.0**-8 + 2.0**-30,
            0.5 - 2.0 ** -(ty.fraction + 2),
            -(2.0**-30),
            65519.0,
        ]
        values = np.where(rng.random(shape) < 0.1, rng.choice(near_ties, shape), ty.random(rng, shape, edges=0.5))
        return ty.round(np.where(rng.random(shape) < 0.1, values[0] * rng.choice([1, -1], shape), values))
    powers = rng.choice([-1, 1], shape).astype(object) << rng.integers(0, ty.bits, shape).astype(object)
    some_bytes = rng.choice(np.array([0, 1, 0x7F, 0x80, 0xFF, 0xFE, 0x55], np.uint8), (*shape, 8)).view(np.uint64)[
        ..., 0
    ]
    ties = powers + (powers >> rng.choice([8, 11, 24], shape).astype(object))
    kinds = [
        powers + rng.integers(-1, 2, shape),
        rng.integers(-2, 3, shape),
        some_bytes,
        ties + 1,
        ty.random(rng, shape),
    ]
    kinds += [rng.integers(0, 1 << 64, shape, np.uint64)] * 2
    values = np.choose(rng.integers(0, len(kinds), shape), [np.asarray(kind).astype(object) for kind in kinds])
    echoes = values[0] * rng.choice([1, -1], shape) + rng.integers(-1, 2, shape)
    return wrap(ty, np.where(rng.random(shape) < 0.2, echoes, values))


class Kernel:
    """Each pattern loads its own inputs and stores its result, so that none shares an operation with another."""

    def __init__(self, form: Form) -> None:
        self.form = form
        self.lines: list[str] = []
        self.loaded: set[Type] = set()
        self.checks: dict[Type, list[Check]] = {}

    def type_of(self, ty: Type) -> str:
        return value_type([self.form.lanes] if self.form.lanes else [], ty)

    def value(self, text: str, results: str = "") -> str:
        name = f"%v{len(self.lines)}"
        self.lines.append(f"{name}{results} = {text}")
        return name

    def samples_of(self, variable: Term) -> Array:
        numbers = np.arange(self.form.samples)
        if variable.text in self.form.uniform:
            numbers -= numbers % self.form.threads
        return np.asarray(inputs(variable.ty)[NAMES.index(variable.text), numbers])

    def load(self, variable: Term) -> str:
        ty, form = variable.ty, self.form
        if form.is_constant:
            bits = ", ".join(hex(int(it)) for it in ty.encode(self.samples_of(variable)))
            return self.value(f"arith.constant dense<[{bits}]> : {self.type_of(ty)}")
        self.loaded.add(ty)
        is_uniform = variable.text in form.uniform
        place = f"%in_{ty}[%c{NAMES.index(variable.text)}, {'%first' if is_uniform else '%sample'}] : $in_{ty}"
        if form.lanes:
            return self.value(f"vector.load {place}, {self.type_of(ty)}")
        loaded = self.value(f"memref.load {place}")
        return self.value(f"gpu.subgroup_broadcast {loaded}, first_active_lane : {ty}") if is_uniform else loaded

    def emit(self, term: Term, names: dict[object, str]) -> str:
        """An operation with two results is emitted once for both."""
        key = (term.text, term.operands, term.ty if term.result is None else None)
        if key not in names and term.is_variable:
            names[key] = self.load(term)
        elif key not in names and not term.operands:
            literal = f"dense<{term.text}>" if self.form.lanes else term.text
            names[key] = self.value(f"arith.constant {literal} : {self.type_of(term.ty)}")
        elif key not in names:
            operands = [self.emit(operand, names) for operand in term.operands]
            types = {"t": term.ty, "t0": term.operands[0].ty, "flags": I1}
            text = term.text.format(*operands, **{name: self.type_of(ty) for name, ty in types.items()})
            names[key] = self.value(text, "" if term.result is None else ":2")
        return names[key] if term.result is None else f"{names[key]}#{term.result}"

    def without_poison(self, result: str, ty: Type, is_defined: Array) -> str:
        """The simulator reports a store of what the compiler knows to be poison."""
        flags = ", ".join(str(bool(flag)).lower() for flag in is_defined)
        mask = self.value(f"arith.constant dense<[{flags}]> : {self.type_of(I1)}")
        zeros = self.value(f"arith.constant dense<0x0> : {self.type_of(ty)}")
        return self.value(f"arith.select {mask}, {result}, {zeros} : {self.type_of(I1)}, {self.type_of(ty)}")

    def add(self, term: Term) -> None:
        term = resize(term, I32) if term.ty == I1 else term
        ty, checks = term.ty, self.checks.setdefault(term.ty, [])
        expected, is_defined = (np.broadcast_to(it, self.form.samples) for it in term.evaluate(self.samples_of))
        result = self.emit(term, {})
        if self.form.is_constant and not is_defined.all():
            result = self.without_poison(result, ty, is_defined)
        place = f"{result}, %out_{ty}[%c{len(checks)}, %sample] : $out_{ty}"
        self.lines.append(f"vector.store {place}, {self.type_of(ty)}" if self.form.lanes else f"memref.store {place}")
        checks.append(Check(str(term), f"out_{ty}", len(checks), ty, expected, is_defined))

    def program(self) -> Program:
        form = self.form
        start = f"""%first = arith.muli %bx, %c{form.threads} : index
            %thread = arith.addi %first, %tx : index
            %sample = arith.muli %thread, %c{max(form.lanes, 1)} : index\n"""
        body = start + "\n".join(self.lines)
        # The host has constants of the same names.
        body = with_constants(body).replace("%c", "%k")
        p = Program(form.name, launch(body, [form.threads], [form.blocks]))
        for ty in sorted(self.loaded, key=str):
            p.buffer(f"in_{ty}", ty, inputs(ty))
        for ty, checks in self.checks.items():
            p.buffers[f"out_{ty}"] = (ty, np.zeros((len(checks), form.samples), np.uint64))
            p.checks += checks
        return p


def program_of(terms: list[Term], form: Form) -> Program:
    kernel = Kernel(form)
    for term in terms:
        kernel.add(term)
    return kernel.program()
