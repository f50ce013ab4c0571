"""The patterns on floats that become modifiers, clamps and conversions. All their results are exact."""

import math

from conformance.numbers import BF16, F16, F32, F64, FLOATS, I16, I32, I64, Type
from conformance.peepholes.drawing import Draw, family
from conformance.peepholes.integers import LOGIC, few_bits, moved_bytes
from conformance.peepholes.terms import (
    FLOAT_TESTS,
    INTEGER_TESTS,
    Term,
    binary,
    compare,
    constant,
    convert,
    on_floats,
    reinterpret,
    resize,
    select,
    variable,
)

EXTREMES = ["minnumf", "maxnumf", "minimumf", "maximumf"]
ARITHMETIC = ["addf", "subf", "mulf"]
NUMBERS = [
    0.0,
    -0.0,
    0.0,
    1.0,
    1.0,
    -1.0,
    2.0,
    -2.0,
    0.5,
    4.0,
    0.25,
    2.5,
    1.5,
    10.0,
    1 / (2 * math.pi),
    math.inf,
    -math.inf,
]


def some_float(draw: Draw) -> Type:
    return draw.one_of([F16, F16, BF16, F32, F32, F32, F64])


def number(draw: Draw, ty: Type) -> Term:
    return constant(ty, draw.one_of(NUMBERS))


def modified(draw: Draw, term: Term) -> Term:
    """With what an operand's modifiers can do, or what nearly is that."""
    size, zero = on_floats("absf", term), constant(term.ty, draw.one_of([0.0, -0.0]))
    negated = [
        on_floats("negf", term),
        on_floats("negf", size),
        on_floats("subf", zero, term),
        on_floats("mulf", term, -1),
    ]
    return draw.one_of([term, term, term, term, size, *negated])


def operand(draw: Draw, ty: Type) -> Term:
    return number(draw, ty) if draw.chance(0.3) else modified(draw, draw.variable(ty))


@family
def modifiers(draw: Draw) -> Term:
    ty = some_float(draw)
    term = modified(draw, variable("x", ty))
    for _ in range(draw.one_of([1, 2])):
        name = draw.one_of([*ARITHMETIC, *ARITHMETIC, *EXTREMES, "copysign", "divf"])
        other = draw.one_of([operand(draw, ty), operand(draw, ty), term])
        term = modified(draw, on_floats(name, *draw.one_of([(term, other), (other, term)])))
    return term


@family
def float_choices(draw: Draw) -> Term:
    """A choice between what a comparison looks at."""
    ty = some_float(draw)
    x, other = variable("x", ty), draw.one_of([number(draw, ty), variable("y", ty)])
    test = compare(draw.one_of([*FLOAT_TESTS, "one", "une", "oeq"]), draw.mostly(x, [on_floats("absf", x)]), other)
    if draw.chance(0.2):
        test = binary(
            draw.one_of(["andi", "ori", "xori"]),
            test,
            compare(draw.one_of(FLOAT_TESTS), modified(draw, x), operand(draw, ty)),
        )
    if draw.chance(0.25):
        other = constant(ty, draw.one_of([0.0, -0.0]))
        return select(compare(draw.one_of(FLOAT_TESTS), x, other), *draw.one_of([(x, other), (other, x)]))
    arms = [x, other, other, modified(draw, x), modified(draw, other), variable("z", ty), number(draw, ty)]
    chosen = select(test, draw.one_of(arms), draw.one_of(arms))
    return draw.one_of([chosen, chosen, modified(draw, chosen), on_floats("mulf", variable("w", ty), chosen), test])


@family
def float_clamps(draw: Draw) -> Term:
    ty = some_float(draw)
    x, y, z = (variable(name, ty) for name in "xyz")
    low, high = draw.one_of(
        [("minnumf", "maxnumf"), ("minimumf", "maximumf"), (draw.one_of(EXTREMES), draw.one_of(EXTREMES))]
    )
    source = draw.one_of([x, modified(draw, x), on_floats(draw.one_of(ARITHMETIC), x, y)])
    least, most = draw.one_of([(constant(ty, 0.0), constant(ty, 1.0)), (number(draw, ty), number(draw, ty))])
    return draw.one_of(
        [
            on_floats(low, on_floats(high, source, least), most),
            on_floats(high, on_floats(low, source, most), least),
            on_floats(high, on_floats(low, x, y), on_floats(low, on_floats(high, x, y), z)),
            on_floats(low, on_floats(draw.one_of([low, high]), source, y), z),
            on_floats(low, on_floats("subf", x, on_floats("floor", x)), 1 - 2.0 ** -(ty.fraction + 1)),
        ]
    )


def other_width(draw: Draw, term: Term) -> Term:
    return convert(term, draw.one_of([ty for ty in FLOATS if ty.bits != term.ty.bits]))


@family
def precisions(draw: Draw) -> Term:
    """Operations between conversions, which mixed-precision instructions take in."""
    term = modified(draw, other_width(draw, modified(draw, variable("x", some_float(draw)))))
    for _ in range(draw.one_of([0, 1, 1, 2])):
        narrow = draw.one_of([ty for ty in FLOATS if ty.bits != term.ty.bits])
        other = draw.one_of([operand(draw, term.ty), convert(draw.variable(narrow, "yz"), term.ty)])
        pair = draw.one_of([(term, other), (other, term)])
        term = on_floats(draw.one_of([*ARITHMETIC, "mulf", "copysign", "maxnumf"]), *pair)
    return modified(draw, other_width(draw, term)) if draw.chance(0.7) else term


@family
def conversions(draw: Draw) -> Term:
    ty, integer = some_float(draw), draw.one_of([I16, I32, I32, I64])
    whole = draw.one_of([variable("x", integer), few_bits(draw, integer), moved_bytes(draw, integer, 2)])
    real = convert(whole, ty, draw.chance())
    source = draw.one_of(
        [variable("x", ty), on_floats("addf", variable("x", ty), 0.5), modified(draw, variable("x", ty))]
    )
    rounded = on_floats(draw.one_of(["floor", "ceil", "trunc", "roundeven"]), source)
    back = convert(draw.one_of([rounded, source]), draw.width(), draw.chance())
    return draw.one_of(
        [
            modified(draw, real),
            other_width(draw, real),
            convert(real, draw.width(), draw.chance()),
            compare(draw.one_of(FLOAT_TESTS), real, number(draw, ty)),
            on_floats(draw.one_of(ARITHMETIC), real, convert(few_bits(draw, integer), ty, draw.chance())),
            back,
            convert(back, ty, draw.chance()),
        ]
    )


@family
def sign_bits(draw: Draw) -> Term:
    """Logic on a float's bits, which may become a modifier, and choices among such."""
    ty = some_float(draw)
    integer, top = Type(f"i{ty.bits}", ty.bits), 1 << ty.bits - 1
    bits = draw.one_of([reinterpret(modified(draw, variable("x", ty)), integer), variable("x", integer)])
    masked = binary(
        draw.one_of(["andi", "ori", "xori"]), bits, draw.one_of([top, top - 1, top >> ty.bits // 2, draw.edge(integer)])
    )
    chosen = select(compare("slt", variable("z", I32), 0), masked, variable("y", integer))
    return draw.one_of(
        [chosen, on_floats(draw.one_of(ARITHMETIC), reinterpret(draw.one_of([masked, chosen]), ty), operand(draw, ty))]
    )


@family
def float_mixtures(draw: Draw) -> Term:
    """Any three to five operations on floats and on their bits, for the patterns that nobody has thought of."""
    ty = some_float(draw)
    integer = Type(f"i{ty.bits}", ty.bits)
    terms = [variable("x", ty), variable("y", ty), reinterpret(variable("z", integer), ty)]
    for _ in range(draw.one_of([3, 4, 5])):
        a, b = draw.one_of(terms[-2:]), draw.one_of([*terms, number(draw, ty)])
        bits = reinterpret(a, integer)
        test = draw.one_of(
            [compare(draw.one_of(FLOAT_TESTS), a, b), compare(draw.one_of(INTEGER_TESTS), bits, draw.edge(integer))]
        )
        logic = binary(draw.one_of(LOGIC), bits, draw.operand([draw.edge(integer), reinterpret(b, integer)]))
        choices = [
            on_floats(draw.one_of([*ARITHMETIC, *EXTREMES, "copysign"]), *draw.one_of([(a, b), (b, a)])),
            on_floats(draw.one_of(["negf", "negf", "absf", "absf", "floor", "ceil", "trunc", "roundeven"]), a),
            select(test, draw.one_of(terms), b),
            reinterpret(logic, ty),
            convert(modified(draw, other_width(draw, a)), ty),
            convert(resize(draw.one_of([test, bits]), draw.width(), draw.chance()), ty, draw.chance()),
        ]
        terms.append(draw.one_of([*choices, *choices[:3]]))
    return terms[-1]
