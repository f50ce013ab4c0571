"""The patterns on integers that the back ends have instructions for, or that MLIR and LLVM fold."""

from conformance.numbers import I1, I8, I16, I32, I64, Type
from conformance.peepholes.drawing import Draw, family
from conformance.peepholes.terms import (
    INTEGER_TESTS,
    Term,
    binary,
    carry,
    compare,
    constant,
    count_bits,
    divide,
    high_product,
    intrinsic,
    resize,
    select,
    through_index,
    variable,
    wrapping,
)

LOGIC = ["andi", "ori", "xori"]
ARITHMETIC = ["addi", "subi", "muli"]
EXTREMES = ["minsi", "maxsi", "minui", "maxui"]


def moved_bytes(draw: Draw, ty: Type, steps: int) -> Term:
    """A variable whose bytes are shifted, masked, extended or swapped."""
    term = draw.variable(ty, "xy")
    for _ in range(steps):
        count = 8 * draw.random.randrange(1, ty.bits // 8)
        kind = draw.one_of(["shli", "shrui", "shrsi", "shrsi", "mask", "mask", "narrow", "swap", "funnel"])
        if kind == "mask":
            mask = sum(draw.one_of([0, 255]) << start for start in range(0, ty.bits, 8))
            term = binary("andi", term, mask or 255)
        elif kind == "narrow":
            narrow = resize(term, draw.one_of([I8, I16]))
            if narrow.ty == I16 and draw.chance():
                narrow = binary(draw.one_of(["shli", "shrui", "shrsi"]), narrow, 8)
            term = resize(narrow, ty, draw.chance())
        elif kind == "swap":
            term = intrinsic("bswap", term)
        elif kind == "funnel":
            term = intrinsic(draw.one_of(["fshl", "fshr"]), term, draw.variable(ty), constant(ty, count))
        else:
            term = binary(kind, term, count)
    return term


@family
def permutes(draw: Draw) -> Term:
    """Two or more moved values, most often with their bytes in different places."""
    ty = draw.mostly(I32, [I16, I64])
    cut = 8 * draw.random.randrange(1, ty.bits // 8)
    low, high = (moved_bytes(draw, ty, draw.one_of([0, 0, 1, 1, 2])) for _ in range(2))
    low = draw.one_of(
        [binary(draw.one_of(["shrui", "shrsi"]), low, ty.bits - cut), binary("andi", low, (1 << cut) - 1), low]
    )
    high = draw.one_of([binary("shli", high, cut), binary("andi", high, -1 << cut)])
    term = binary(draw.mostly("ori", ["addi", "xori"]), low, high)
    return binary("ori", term, moved_bytes(draw, ty, 2)) if draw.chance(0.2) else term


@family
def fields(draw: Draw) -> Term:
    """An operation on bytes or halves of words, which AMD's operands can select."""
    ty = draw.mostly(I32, [I16, I64])
    left, right = (moved_bytes(draw, ty, draw.one_of([1, 2, 3])) for _ in range(2))
    term = binary(draw.one_of(LOGIC + ARITHMETIC + EXTREMES), left, right)
    if draw.chance(0.4):
        term = binary(draw.one_of(["shli", "shrui", "andi"]), term, 8)
        term = binary("ori", term, moved_bytes(draw, ty, 2)) if draw.chance() else term
    return term


def byte_of(word: Term, number: int, is_signed: bool) -> Term:
    return resize(resize(binary("shrui", word, 8 * number) if number else word, I8), word.ty, is_signed)


@family
def dot_products(draw: Draw) -> Term:
    is_signed, ty = draw.chance(), draw.mostly(I32, [I16, I64])
    term = draw.mostly(variable("z", ty), [constant(ty, 0), binary("andi", variable("z", ty), 1)])
    for number in range(draw.one_of([2, 3, 4, 4, 4, 5])):
        left, right = (
            byte_of(
                variable(draw.mostly(name, "xyz"), I32),
                draw.mostly(number % 4, range(4)),
                is_signed != draw.chance(0.05),
            )
            for name in "xy"
        )
        product = binary("muli", resize(left, ty, is_signed), resize(right, ty, is_signed))
        operands = (term, product) if draw.chance(0.8) else (product, term)
        term = binary(draw.mostly("addi", ["subi", "subi", "xori", "ori", "muli"]), *operands)
    return term


def some_flag(draw: Draw, ty: Type) -> Term:
    x, y = draw.variable(ty), draw.variable(ty, "zw")
    return carry(x, y, 1) if draw.chance() else compare(draw.one_of(INTEGER_TESTS), x, y)


@family
def carries(draw: Draw) -> Term:
    """A flag that is added to a sum or a difference, and the carry out of that."""
    ty = draw.mostly(I32, [I16, I64, I64])
    x, y = variable("x", ty), variable("y", ty)
    first = draw.one_of([binary("addi", x, y), binary("subi", x, y), x, carry(x, y, 0)])
    bit = resize(some_flag(draw, ty), ty, draw.chance(0.3))
    total = draw.one_of([carry(first, bit, 0), binary("addi", first, bit), binary("subi", first, bit)])
    flag = draw.one_of([carry(first, bit, 1), compare("ult", total, first), compare("ult", first, bit)])
    out = resize(flag, ty, draw.chance(0.3))
    return draw.one_of([out, total, binary("xori", total, out), binary("addi", variable("w", ty), out)])


@family
def logic(draw: Draw) -> Term:
    """Three to five logical operations, which may use a term twice."""
    ty = draw.mostly(I32, [I1, I8, I16, I16, I64])
    terms = [variable(name, I8 if ty == I1 else ty) for name in "xyz"]
    terms = [compare("slt", term, 0) for term in terms] if ty == I1 else terms
    if draw.chance():
        shared = binary(draw.one_of(LOGIC), terms[0], terms[1])
        left, right = (binary(draw.one_of(LOGIC), shared, draw.one_of(terms)) for _ in range(2))
        return binary(draw.one_of(LOGIC), left, right)
    for _ in range(draw.one_of([3, 4, 4, 5])):
        other = draw.one_of(terms) if draw.chance(0.85) else draw.one_of([-1, -1, draw.edge(I8)])
        terms.append(binary(draw.one_of(LOGIC), draw.one_of(terms[-2:]), other))
    return terms[-1]


def few_bits(draw: Draw, ty: Type) -> Term:
    """A value that is known to fit in fewer bits, with a sign or without."""
    term, bits = draw.variable(ty), min(draw.one_of([1, 7, 8, 15, 16, 23, 24, 25, 31, 32, 33]), ty.bits - 1)
    rest = ty.bits - bits
    signed_field = binary("shrsi", binary("shli", term, rest), rest)
    return draw.one_of(
        [binary("andi", term, (1 << bits) - 1), signed_field, binary(draw.one_of(["shrui", "shrsi"]), term, rest)]
    )


@family
def widened(draw: Draw) -> Term:
    """An operation that promises not to wrap, and is then extended."""
    ty, wide = draw.one_of([(I8, I32), (I16, I32), (I16, I32), (I16, I64), (I32, I64), (I32, I64)])
    name = draw.one_of(["shli", "shli", "muli", "muli", "addi", "subi"])
    other = draw.count(ty) if name == "shli" else draw.operand([draw.edge(ty), draw.edge(ty), variable("y", ty)])
    term = resize(wrapping(name, variable("x", ty), other, draw.flags()), wide, draw.chance(0.6))
    return binary(draw.one_of(ARITHMETIC), term, variable("z", wide)) if draw.chance(0.3) else term


@family
def products(draw: Draw) -> Term:
    """Products of short factors, with a sum or a shift."""
    ty = draw.one_of([I16, I32, I32, I64, I64])
    left, right = few_bits(draw, ty), few_bits(draw, ty) if draw.chance(0.7) else constant(ty, draw.edge(ty))
    term = high_product(left, right, draw.chance()) if draw.chance(0.2) else binary("muli", left, right)
    addend = draw.one_of([few_bits(draw, ty), draw.variable(ty), left])
    shifted = binary(draw.one_of(["shrui", "shrsi", "shli"]), term, draw.count(ty))
    packed = binary("addi", binary("ori", binary("shli", left, ty.bits // 2), draw.edge(I16) % 65536), left)
    return draw.one_of([term, binary("addi", term, addend), binary("subi", addend, term), shifted, packed])


@family
def shifted_sums(draw: Draw) -> Term:
    """A shift and another operation, in either order, once or several times."""
    ty = draw.width()
    term = variable("x", ty)
    for _ in range(draw.one_of([1, 2, 4])):
        count: Term | int = draw.one_of([1, 2, 3, 4, draw.count(ty)])
        if draw.chance(0.25):
            count = binary("andi", variable("w", ty), draw.one_of([ty.bits - 1, ty.bits // 2 - 1]))
            count = binary(draw.one_of(["ori", "xori"]), count, ty.bits // 2) if draw.chance(0.3) else count
        term = binary(draw.mostly("shli", ["shrui", "shrsi"]), term, count)
        term = binary(
            draw.one_of(["addi", "addi", "subi", *LOGIC]), term, draw.operand([draw.variable(ty), draw.edge(ty)])
        )
    return term


@family
def bit_fields(draw: Draw) -> Term:
    """Fields that are taken or put in by masks, funnel shifts and rotations."""
    ty = draw.width()
    x, y = variable("x", ty), variable("y", ty)
    count = (
        binary("andi", variable("z", ty), ty.bits - 1)
        if draw.chance()
        else constant(ty, draw.one_of([0, draw.count(ty)]))
    )
    rest = binary("subi", constant(ty, draw.one_of([ty.bits, ty.bits - 1])), count)
    mask = binary("subi", binary("shli", constant(ty, 1), count), 1)
    right = draw.one_of(["shrui", "shrsi"])
    rotated = binary("ori", binary("shli", x, count), binary(right, draw.one_of([x, y]), rest))
    return draw.one_of(
        [
            binary("andi", binary(right, x, draw.operand([draw.count(ty), binary("andi", y, ty.bits - 1)])), mask),
            binary(right, binary("shli", x, rest), rest),
            binary("ori", binary("andi", x, mask), binary("andi", y, binary("xori", mask, -1))),
            rotated,
            intrinsic(draw.one_of(["fshl", "fshr"]), x, draw.one_of([x, y, constant(ty, 0)]), draw.one_of([count, y])),
        ]
    )


@family
def clamps(draw: Draw) -> Term:
    """Medians, saturation, and distances."""
    ty = draw.width()
    x, y, z = (variable(name, ty) for name in "xyz")
    first, second, third = (draw.one_of(EXTREMES) for _ in range(3))
    source = draw.one_of(
        [x, few_bits(draw, ty), binary(draw.one_of(["addi", "subi"]), few_bits(draw, ty), few_bits(draw, ty))]
    )
    clamped = binary(first, binary(second, source, draw.edge(ty)), draw.edge(ty))
    distance = select(compare(draw.one_of(INTEGER_TESTS), x, y), binary("subi", x, y), binary("subi", y, x))
    return draw.one_of(
        [
            clamped,
            resize(clamped, draw.one_of([I8, I16, I32])),
            binary(first, binary(second, x, y), binary(second, binary(third, x, y), z)),
            binary("addi", binary("subi", binary(first, x, y), binary(second, x, y)), z),
            binary("addi", distance, z),
            count_bits("absi", binary("subi", source, y)),
            intrinsic(
                draw.one_of(["uadd.sat", "usub.sat", "sadd.sat", "ssub.sat"]),
                source,
                draw.one_of([y, constant(ty, draw.edge(ty))]),
            ),
            select(
                compare(draw.one_of(INTEGER_TESTS), binary("addi", x, y), x), constant(ty, -1), binary("addi", x, y)
            ),
        ]
    )


@family
def bit_counts(draw: Draw) -> Term:
    ty = draw.width()
    x = variable("x", ty)
    source = draw.one_of(
        [x, few_bits(draw, ty), binary("xori", x, binary("shrsi", x, ty.bits - 1)), binary("ori", x, draw.edge(ty))]
    )
    name = draw.one_of(["ctlz", "cttz", "ctpop", "bitreverse"])
    count = intrinsic(name, source) if name == "bitreverse" else count_bits(name, source)
    fallback = constant(ty, draw.one_of([-1, 0, ty.bits, ty.bits - 1]))
    chosen = select(compare(draw.one_of(["eq", "ne"]), source, 0), *draw.one_of([(fallback, count), (count, fallback)]))
    combined = binary(
        draw.one_of(["addi", "subi", "xori", "minui"]), count, draw.operand([variable("y", ty), 1, ty.bits - 1])
    )
    return resize(draw.one_of([chosen, combined, compare(draw.one_of(INTEGER_TESTS), count, 1)]), draw.width())


@family
def divisions(draw: Draw) -> Term:
    ty = draw.width()
    name = draw.one_of(["divsi", "remsi", "divui", "remui", "ceildivsi", "floordivsi", "ceildivui"])
    dividend = draw.one_of([few_bits(draw, ty), few_bits(draw, ty), variable("x", ty)])
    number = draw.one_of([draw.edge(ty), 3, 5, 7, 10, -3, 100]) % (1 << ty.bits)
    divisor = constant(ty, 2 if number in (0, (1 << ty.bits) - 1) else number)
    if draw.chance(0.6):
        # It is odd, and so not zero. It may be -1 only where the dividend has a bit to spare.
        divisor = binary("ori", few_bits(draw, ty), 1)
        dividend = few_bits(draw, ty) if name.endswith("si") else dividend
    return divide(name, dividend, divisor)


@family
def merged_constants(draw: Draw) -> Term:
    """Two operations with a constant each and their promises, in a use that shows whether those were kept too long."""
    ty = draw.width()
    x = term = variable("x", ty)
    names = ["muli"] if draw.chance(0.2) else ["addi", "subi"]
    flags = draw.flags()
    for _ in range(2):
        number = constant(ty, draw.one_of([draw.edge(ty), 3 << ty.bits - 3, -3 << ty.bits - 3]))
        left, right = (term, number) if draw.chance(0.7) else (number, term)
        term = wrapping(draw.one_of(names), left, right, draw.mostly(flags, ["", "nsw", "nuw"]))
    return draw.one_of(
        [resize(term, I64, draw.chance()), compare(draw.one_of(INTEGER_TESTS), term, draw.operand([x, 0]))]
    )


@family
def casts(draw: Draw) -> Term:
    term = variable("x", draw.one_of([I32, I64, I64]))
    if term.ty == I64 and draw.chance(0.2):
        return through_index(term, draw.one_of([I8, I32]), draw.chance())
    for _ in range(draw.one_of([2, 2, 3])):
        ty = draw.one_of([I1, I8, I16, I32, I64, Type("i4", 4), Type("i24", 24), Type("i48", 48)])
        term = resize(term, ty, draw.chance(), draw.one_of(["", draw.flags()]))
    return draw.one_of([resize(term, I64, draw.chance()), compare(draw.one_of(INTEGER_TESTS), term, 0)])


@family
def mixtures(draw: Draw) -> Term:
    """Any three to five operations, for the patterns that nobody has thought of."""
    ty = draw.one_of([draw.width()] * 6 + [Type("i6", 6), Type("i24", 24)])
    stored = ty if ty.bits in (8, 16, 32, 64) else I32
    terms = [resize(variable(name, stored), ty) for name in "xyz"]
    for _ in range(draw.one_of([3, 4, 5])):
        a, b = draw.one_of(terms[-2:]), draw.one_of([draw.one_of(terms), constant(ty, draw.edge(ty))])
        test = compare(draw.one_of(INTEGER_TESTS), a, b)
        plain = binary(draw.one_of(LOGIC + ARITHMETIC + EXTREMES), a, b)
        shifted = binary(draw.one_of(["shli", "shrui", "shrsi"]), a, draw.count(ty))
        chosen = select(test, draw.one_of(terms), draw.operand([b, draw.edge(ty), draw.one_of(terms)]))
        flagged = wrapping(draw.one_of(ARITHMETIC), a, b, draw.flags())
        rotated = intrinsic(draw.one_of(["fshl", "fshr"]), a, a, b)
        terms.append(
            draw.one_of(
                [
                    plain,
                    plain,
                    plain,
                    shifted,
                    shifted,
                    chosen,
                    chosen,
                    flagged,
                    rotated,
                    resize(test, ty, draw.chance()),
                ]
            )
        )
    return resize(terms[-1], stored)
