"""The steps that the host takes part in: loops and branches."""

from dataclasses import replace

import numpy as np

from conformance.tensors.moves import partner
from conformance.tensors.program import LIMITS, Program, Tensor, arith, compare, listed, step
from conformance.tensors.reductions import reduced


def as_type_of(program: Program, tensor: Tensor, model: Tensor) -> Tensor:
    return program.tensor(
        lambda ty: f"tensor.cast {tensor.name} : {tensor.ty} to {ty}", tensor.data, model.element, model.dynamic
    )


def greatest(program: Program, x: Tensor) -> tuple[str, Tensor]:
    """The greatest element of `x`, or its reduction's first value, as a number and as a tensor."""
    whole = reduced(program, x, list(range(x.rank)), "max")
    return program.let(f"tensor.extract {whole.name}[] : {whole.ty}"), whole


@step
def swapping_loop(program: Program, x: Tensor, others: list[Tensor]) -> Tensor | None:
    """Carries two tensors, which change places. It also reads one of its first values."""
    x = program.within(x, 3)
    y = as_type_of(program, program.within(partner(program, x, others, x.shape), 3), x)
    turns = program.draw.randint(0, 3)
    start, end, one = program.index(0), program.index(turns, program.is_dynamic()), program.index(1)
    counter, a, b, first, second = (program.name() for _ in range(5))
    carried = f"iter_args({a} = {x.name}, {b} = {y.name}) -> ({x.ty}, {x.ty})"
    program.lines.append(f"{first}, {second} = scf.for {counter} = {start} to {end} step {one} {carried} {{")
    total = program.let(f"{arith('add', x.element)} {a}, {y.name} : {x.ty}")
    program.lines.append(f"scf.yield {b}, {total} : {x.ty}, {x.ty}\n}}")
    data = (x.data, y.data)
    for _ in range(turns):
        data = (data[1], data[0] + y.data)
    number = program.draw.randrange(2)
    return replace(x, name=[first, second][number], data=np.asarray(data[number]))


@step
def filling_loop(program: Program, x: Tensor, _: list[Tensor]) -> Tensor | None:
    """Adds each slice to the next, in place."""
    axes = [axis for axis, size in enumerate(x.shape) if 0 < size <= 8]
    if not axes or not x.data.size:
        return None
    axis = program.draw.choice(axes)
    x = program.within(x, LIMITS[x.element] // 8)
    sizes = program.sizes_of(x)
    sizes[axis] = 1
    part = Tensor("", np.take(x.data, [0], axis), x.element, tuple(isinstance(size, str) for size in sizes))
    one, end = program.index(1), program.size_of(x, axis)
    counter, whole, result = (program.name() for _ in range(3))

    def place(offset: str) -> str:
        return (
            f"[{listed([offset if other == axis else 0 for other in range(x.rank)])}] [{listed(sizes)}] {[1] * x.rank}"
        )

    program.lines.append(
        f"{result} = scf.for {counter} = {one} to {end} step {one} iter_args({whole} = {x.name}) -> ({x.ty}) {{"
    )
    previous = program.let(f"arith.subi {counter}, {one} : index")
    terms = [
        program.let(f"tensor.extract_slice {whole}{place(offset)} : {x.ty} to {part.ty}")
        for offset in (previous, counter)
    ]
    total = program.let(f"{arith('add', x.element)} {listed(terms)} : {part.ty}")
    updated = program.let(f"tensor.insert_slice {total} into {whole}{place(counter)} : {part.ty} into {x.ty}")
    program.lines.append(f"scf.yield {updated} : {x.ty}\n}}")
    return replace(x, name=result, data=np.cumsum(x.data, axis))


@step
def branch(program: Program, x: Tensor, _: list[Tensor]) -> Tensor | None:
    """On a number that the device computes."""
    x = program.within(x, LIMITS[x.element] // 2)
    number, whole = greatest(program, x)
    is_large = program.let(f"{compare('gt', x.element)} {number}, {program.constant(2, x.element)} : {x.element}")
    result = program.name()
    program.lines.append(f"{result} = scf.if {is_large} -> ({x.ty}) {{\nscf.yield {x.name} : {x.ty}\n}} else {{")
    doubled = program.let(f"{arith('add', x.element)} {x.name}, {x.name} : {x.ty}")
    program.lines.append(f"scf.yield {doubled} : {x.ty}\n}}")
    return replace(x, name=result, data=np.asarray(x.data if whole.data > 2 else 2 * x.data))


@step
def count_down(program: Program, x: Tensor, _: list[Tensor]) -> Tensor | None:
    """Takes 2 from each element while any is above 1."""
    x = program.within(x, 6)
    tested, kept, result = (program.name() for _ in range(3))
    program.lines.append(f"{result} = scf.while ({tested} = {x.name}) : ({x.ty}) -> ({x.ty}) {{")
    number, _whole = greatest(program, replace(x, name=tested))
    goes_on = program.let(f"{compare('gt', x.element)} {number}, {program.constant(1, x.element)} : {x.element}")
    program.lines.append(f"scf.condition({goes_on}) {tested} : {x.ty}\n}} do {{\n^body({kept}: {x.ty}):")
    twos = program.like(x, range(x.rank), x.element, 2)
    lower = program.let(f"{arith('sub', x.element)} {kept}, {twos.name} : {x.ty}")
    program.lines.append(f"scf.yield {lower} : {x.ty}\n}}")
    return replace(x, name=result, data=np.asarray(x.data - 2 * (x.data.max(initial=0) // 2)))
