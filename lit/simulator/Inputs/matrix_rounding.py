"""Holds the sums of NVIDIA's matrix instructions against the published rule, stated here in exact fractions."""

import math
from fractions import Fraction

import numpy as np
from dot_products import FORMATS, dots, value_of
from launching import expect

rng = np.random.default_rng(6)


def exponent_of(number, name):
    least = 2 - (1 << FORMATS[name][0] - 1)
    return max(math.frexp(number)[1] - 1, least)


def cut(number, exponent):
    return math.trunc(Fraction(number) / Fraction(2) ** exponent) * Fraction(2) ** exponent


def by_the_rule(a, b, c, factor, total, terms, bits):
    for first in range(0, len(a), terms):
        pairs = [(x, y) for x, y in zip(a[first : first + terms], b[first : first + terms], strict=True) if x * y]
        exponents = [exponent_of(x, factor) + exponent_of(y, factor) for x, y in pairs]
        largest = max(exponents + [exponent_of(c, total)] * (c != 0), default=0)
        whole = float(sum(cut(term, largest - bits) for term in [c, *(x * y for x, y in pairs)]))
        c = float(np.float16(whole) if total == "f16" else cut(whole, exponent_of(whole, total) - min(bits, 23)))
    return c


def as_widened(a, b, c, _, total, terms, bits):
    """`ptxas` makes two products of halves, and an addition, of one of 8-bit floats."""
    order = np.argsort(np.arange(32) % 4 >= 2, kind="stable")
    whole = by_the_rule(a[order], b[order], 0, "f16", total, terms, bits) + c
    return np.float16(whole) if total == "f16" else np.float32(whole)


def random_bits(name, shape):
    """Of numbers below 4, some of them subnormal where the format's range is small."""
    exponent_bits, fraction_bits = FORMATS[name]
    bias = (1 << exponent_bits - 1) - 1
    exponents = rng.integers(max(bias - 15, 0), bias + 2, shape)
    bits = (rng.integers(0, 2, shape) << exponent_bits | exponents) << fraction_bits
    size = (1 + exponent_bits + fraction_bits) // 8
    return (bits | rng.integers(0, 1 << fraction_bits, shape)).astype(f"u{size}")


def check(chip, instruction, factor, total, terms, bits, rule=by_the_rule):
    depth = 256 // (1 + sum(FORMATS[factor]))
    a, b, c = random_bits(factor, (96, depth)), random_bits(factor, (96, depth)), random_bits(total, 96)
    got = value_of(dots(chip, instruction, factor, total, a, b, c), total)
    left, right = (value_of(it >> 13 << 13 if factor == "tf32" else it, factor) for it in (a, b))
    rows = zip(left, right, value_of(c, total), strict=True)
    expected = [rule(*row, factor, total, terms, bits) for row in rows]
    once = ((left * right).sum(axis=1) + value_of(c, total)).astype(f"f{c.itemsize}")
    assert (once != expected).any(), "these numbers would not tell the rule from rounding once"
    expect(f"{instruction} of {factor} to {total} on {chip}", got, expected)


check("sm_80", "mma", "f16", "f32", 8, 24)
check("sm_80", "mma", "f16", "f16", 8, 24)
check("sm_80", "mma", "tf32", "f32", 4, 24)
check("sm_89", "mma", "e4m3", "f32", 16, 13)
check("sm_90a", "mma", "bf16", "f32", 16, 25)
check("sm_90a", "wgmma", "tf32", "f32", 8, 25)
check("sm_90a", "wgmma", "e5m2", "f32", 32, 13)
check("sm_120a", "mma", "e5m2", "f32", 32, 25)
check("sm_90a", "mma", "e4m3", "f16", 16, 25, as_widened)
check("sm_100a", "mma", "e5m2", "f32", 16, 25, as_widened)
