"""`gpu.subgroup_mma_*`, in each shape and type that a chip serves."""

from collections.abc import Iterator

import numpy as np
from numpy.random import Generator

from conformance.numbers import F16, F32, F64, I8, I32, Array
from conformance.programs import Chip, Program, family, launch

ELEMENTS = {"f16": F16, "f32": F32, "f64": F64, "si8": I8, "ui8": I8, "i32": I32}
Form = tuple[int, int, int, str, str, str]


def forms(chip: Chip) -> list[Form]:
    """Each product's M, N and K, and the types of A, B and C."""
    if chip.is_on_cpu or chip.name.startswith("gfx10"):
        return []
    found = [(16, 16, 16, "f16", "f16", "f32"), (16, 16, 16, "f16", "f16", "f16"), (32, 8, 16, "f16", "f16", "f32")]
    found += [(8, 32, 16, "f16", "f16", "f16"), (16, 16, 16, "si8", "si8", "i32"), (32, 8, 16, "ui8", "ui8", "i32")]
    if chip.name.startswith("gfx9") or not chip.is_amd and chip.name != "sm_75":
        found += [(16, 16, 8, "f32", "f32", "f32"), (8, 8, 4, "f64", "f64", "f64")]
    if chip.is_amd:
        found += [
            (32, 48, 32, "f16", "f16", "f32"),
            (17, 3, 21, "ui8", "si8", "i32"),
            (16, 16, 32, "si8", "ui8", "i32"),
        ]
    return found


def matrix(shape: tuple[int, ...], element: str, role: str) -> str:
    rows, columns = shape
    return f'!gpu.mma_matrix<{rows}x{columns}x{element}, "{role}Op">'


def add_load(p: Program, name: str, values: Array, element: str, is_transposed: bool) -> str:
    """The matrix lies in a larger buffer, whose rows keep the alignment that NVIDIA needs."""
    stored = values.T if is_transposed else values
    whole = np.full((len(stored) + 1, 96), 9)
    whole[1:, 32 : 32 + stored.shape[1]] = stored
    p.buffer(name, ELEMENTS[element], whole)
    flags = "leadDimension = 96 : index" + (", transpose" if is_transposed else "")
    kind = matrix(values.shape, element, name.upper())
    return f"%{name.upper()} = gpu.subgroup_mma_load_matrix %{name}[%c1, %c32] {{{flags}}} : ${name} -> {kind}\n"


def add_store(p: Program, name: str, value: str, expected: Array, element: str) -> str:
    whole = np.full((len(expected), 64), 77)
    after = whole.astype(expected.dtype)
    after[:, : expected.shape[1]] = expected
    p.buffer(name, ELEMENTS[element], whole, after)
    kind = matrix(expected.shape, element, "C")
    return (
        f"gpu.subgroup_mma_store_matrix {value}, %{name}[%c0, %c0] {{leadDimension = 64 : index}} : {kind}, ${name}\n"
    )


def whole_numbers(rng: Generator, element: str, shape: tuple[int, int]) -> Array:
    return rng.integers(*{"si8": (-128, 128), "ui8": (0, 256)}.get(element, (-5, 6)), shape)


@family
def matrix_products(rng: Generator, chip: Chip) -> Iterator[Program]:
    for m, n, k, *elements in forms(chip):
        p, shapes = Program(f"{m}x{n}x{k} of {', '.join(elements)}"), [(m, k), (k, n), (m, n)]
        a, b, c = (whole_numbers(rng, *it) for it in zip(elements, shapes, strict=True))
        body = add_load(p, "a", a, elements[0], rng.random() < 0.5) + add_load(
            p, "b", b, elements[1], rng.random() < 0.5
        )
        body += add_load(p, "c", c, elements[2], False)
        kinds = [matrix(shape, element, role) for shape, element, role in zip(shapes, elements, "ABC", strict=True)]
        body += f"%D = gpu.subgroup_mma_compute %A, %B, %C : {kinds[0]}, {kinds[1]} -> {kinds[2]}\n"
        p.host = launch(body + add_store(p, "d", "%D", a @ b + c, elements[2]), [chip.lanes])
        yield p


@family
def matrix_elements(rng: Generator, chip: Chip) -> Iterator[Program]:
    for element, shape in (
        (("f16", (16, 16)), ("f16", (32, 8)), ("f32", (16, 16)), ("i32", (8, 32))) if forms(chip) else ()
    ):
        p, c, kind = Program(f"{shape} of {element}"), whole_numbers(rng, element, shape), matrix(shape, element, "C")
        body = add_load(p, "c", c, element, False)
        body += f"""%two = arith.constant {2 if element == "i32" else 2.0} : {element}
            %twos = gpu.subgroup_mma_constant_matrix %two : {kind}\n"""
        results = {"addf": c + 2.0, "subf": c - 2.0, "mulf": c * 2.0, "divf": c / 2, "negatef": -(c * 1.0)}
        results |= {"maxf": np.maximum(c, 2), "minf": np.minimum(c, 2)}
        if element == "i32":
            results = {"addi": c + 2, "subi": c - 2, "muli": c * 2, "divs": np.trunc(c / 2).astype(int), "negates": -c}
            results |= {"divu": c % 2**32 // 2}
        for op, expected in results.items():
            operands = f"%C : ({kind})" if op.startswith("neg") else f"%C, %twos : ({kind}, {kind})"
            body += f"%{op}_of_c = gpu.subgroup_mma_elementwise {op} {operands} -> {kind}\n"
            body += add_store(p, op, f"%{op}_of_c", expected, element)
        if element == "f16":
            body += (
                f"%wide = gpu.subgroup_mma_elementwise extf %negatef_of_c : ({kind}) -> {matrix(shape, 'f32', 'C')}\n"
            )
            body += add_store(p, "extf", "%wide", results["negatef"], "f32")
        p.host = launch(body, [chip.lanes])
        yield p
    if chip.is_amd and forms(chip):
        # Which elements a lane has is open, but moving each of them into another matrix copies it.
        p, c, kind = Program("a lane's own"), whole_numbers(rng, "f32", (16, 16)), matrix((16, 16), "f32", "C")
        body = add_load(p, "c", c, "f32", False)
        body += f"""%zero = arith.constant 0.0 : f32\n%none = gpu.subgroup_mma_constant_matrix %zero : {kind}
            %copy = scf.for %n = %c0 to %c{256 // chip.lanes} step %c1 iter_args(%so_far = %none) -> {kind} {{
              %one = gpu.subgroup_mma_extract_thread_local %C[%n] : {kind} -> f32
              %more = gpu.subgroup_mma_insert_thread_local %one, %so_far[%n] : f32, {kind} -> {kind}
              scf.yield %more : {kind} }}\n"""
        p.host = launch(body + add_store(p, "d", "%copy", c, "f32"), [chip.lanes])
        yield p
