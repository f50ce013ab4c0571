//! How a matrix unit adds up its products, bit for bit. No vendor's manual says, so the rules are from measurements
//! that others have published. `docs/simulator.md` names them.

use crate::float::{Format, NEAREST, exponent_of};

/// The exponent of a zero, which takes no part in an alignment, and of an infinity or a NaN, which decides the sum.
const OF_ZERO: i32 = -10_000;
const OF_NON_FINITE: i32 = 100_000;

/// A number with the exponent that its format stores. A product's is the sum of its factors', since a matrix unit does
/// not normalize its products.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Number {
    pub value: f64,
    exponent: i32,
    is_subnormal: bool,
}

impl Number {
    pub const ZERO: Self = Self { value: 0.0, exponent: OF_ZERO, is_subnormal: false };

    /// `least_exponent` is that of the format's subnormals.
    #[inline]
    pub fn new(value: f64, least_exponent: i32) -> Self {
        let exponent = match exponent_of(value) {
            -1023 => OF_ZERO,
            1024 => OF_NON_FINITE,
            exponent => exponent.max(least_exponent),
        };
        Self { value, exponent, is_subnormal: exponent_of(value) < least_exponent }
    }

    /// One that is multiplied and added exactly, and so has no bearing on an alignment.
    pub fn exact(value: f64) -> Self {
        Self { value, exponent: 0, ..Self::ZERO }
    }

    #[inline]
    pub fn times(self, other: Self) -> Self {
        Self { value: self.value * other.value, exponent: self.exponent + other.exponent, ..Self::ZERO }
    }
}

/// A rule for `addend + Σ left × right`. `terms` is how many products go into one block. The blocks follow one another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Accumulation {
    /// In double precision, rounded once. That is exact for integers, and stands in where no rule is known.
    Once,
    /// A chain of fused multiply-adds.
    Fused,
    /// NVIDIA: the products and the addend are aligned to the largest exponent, and cut toward zero.
    Aligned { terms: usize, fraction_bits: u32 },
    /// NVIDIA's 8-bit floats where `mma.sync` has no unit for them: they are widened to halves, the first two of each
    /// four make one block and the others a second, and the addend is then added in the ordinary way.
    Widened { fraction_bits: u32 },
    /// NVIDIA's 4-bit floats: each 16 products are added exactly, and those sums are aligned.
    AlignedInSixteens,
    /// CDNA 3: the products are aligned and added first, and their sum is then aligned with the addend. With `chains`
    /// of 2, the even and the odd products are added apart.
    TwoStages { terms: usize, chains: usize },
    /// CDNA 2: a tree of single-precision additions, with subnormals flushed.
    Pairwise { terms: usize },
}

impl Accumulation {
    /// The sum, which `result` can hold unless the rule is [`Self::Once`].
    #[inline]
    pub fn apply(self, left: &[Number], right: &[Number], addend: f64, result: Format) -> f64 {
        let blocks = |terms: usize| left.chunks(terms).zip(right.chunks(terms));
        match self {
            Self::Once => plain_sum(products(left, right), addend),
            Self::Fused if result == Format::F64 => {
                left.iter().zip(right).fold(addend, |sum, (a, b)| a.value.mul_add(b.value, sum))
            }
            Self::Fused => {
                let step = |sum: f32, (a, b): (&Number, &Number)| (a.value as f32).mul_add(b.value as f32, sum);
                left.iter().zip(right).fold(addend as f32, step).into()
            }
            Self::Aligned { terms, fraction_bits } => {
                blocks(terms).fold(addend, |sum, (a, b)| aligned(products(a, b), sum, fraction_bits, result))
            }
            Self::Widened { fraction_bits } => {
                let widen = |number: &Number| Number::new(number.value, Format::F16.least_exponent());
                let blocks = left.len().div_ceil(16).min(2);
                let mut sum = 0.0;
                for block in 0..blocks {
                    let pairs = left.chunks(2).zip(right.chunks(2)).skip(block).step_by(blocks);
                    let terms = pairs.flat_map(|(a, b)| a.iter().zip(b)).map(|(a, b)| widen(a).times(widen(b)));
                    sum = aligned(terms, sum, fraction_bits, result);
                }
                result.decode(result.encode(sum + addend, NEAREST))
            }
            Self::AlignedInSixteens => {
                let sixteens =
                    blocks(16).map(|(a, b)| Number { value: plain_sum(products(a, b), 0.0), ..a[0].times(b[0]) });
                aligned(sixteens, addend, 35, result)
            }
            Self::TwoStages { terms, chains } => {
                blocks(terms).fold(addend, |sum, (a, b)| in_two_stages(products(a, b), sum, chains))
            }
            Self::Pairwise { terms } => {
                blocks(terms).fold(flushed(addend as f32), |sum, (a, b)| flushed(sum + pairwise(a, b))).into()
            }
        }
    }
}

#[inline]
fn products(left: &[Number], right: &[Number]) -> impl Iterator<Item = Number> + Clone {
    left.iter().zip(right).map(|(a, b)| a.times(*b))
}

fn plain_sum(terms: impl Iterator<Item = Number>, addend: f64) -> f64 {
    terms.fold(addend, |sum, term| sum + term.value)
}

#[inline]
fn power_of_two(exponent: i32) -> f64 {
    f64::from_bits(((exponent.clamp(-1022, 1023) + 1023) as u64) << 52)
}

#[inline]
fn largest_exponent(terms: impl Iterator<Item = Number>) -> i32 {
    terms.fold(OF_ZERO, |largest, term| largest.max(term.exponent))
}

/// The exact sum of `terms`, each cut toward zero to a multiple of two to the power `unit`.
#[inline]
fn cut_sum(terms: impl Iterator<Item = Number>, unit: i32) -> f64 {
    let scale = power_of_two(-unit);
    terms.map(|term| (term.value * scale) as i64).sum::<i64>() as f64 * power_of_two(unit)
}

/// `value`, rounded down to a multiple of two to the power `unit`.
fn floored(value: f64, unit: i32) -> f64 {
    (value * power_of_two(-unit)).floor() * power_of_two(unit)
}

#[inline]
fn aligned(terms: impl Iterator<Item = Number> + Clone, addend: f64, fraction_bits: u32, result: Format) -> f64 {
    let addend = Number::new(addend, result.least_exponent());
    let exponent = largest_exponent(terms.clone()).max(addend.exponent);
    if exponent > OF_NON_FINITE / 2 {
        return plain_sum(terms, addend.value);
    }
    let unit = exponent - fraction_bits as i32;
    let sum = cut_sum(terms, unit) + cut_sum([addend].into_iter(), unit);
    if result != Format::F32 {
        return result.decode(result.encode(sum, NEAREST));
    }
    let sum = Number::new(sum, result.least_exponent());
    let kept_bits = fraction_bits.min(result.fraction_bits());
    // A sum past the largest single becomes an infinity.
    (cut_sum([sum].into_iter(), sum.exponent - kept_bits as i32) as f32).into()
}

fn in_two_stages(terms: impl Iterator<Item = Number> + Clone, addend: f64, chains: usize) -> f64 {
    let addend = Number::new(addend, Format::F32.least_exponent());
    let of_products = largest_exponent(terms.clone());
    let exponent = of_products.max(addend.exponent);
    if exponent > OF_NON_FINITE / 2 {
        return plain_sum(terms, addend.value);
    }
    if chains == 1 {
        let sum = cut_sum(terms, of_products - 24);
        return ((floored(sum, exponent - 31) + floored(addend.value, exponent - 24)) as f32).into();
    }
    let chain_sum = |first: usize| {
        let chain = terms.clone().skip(first).step_by(chains);
        floored(cut_sum(chain.clone(), largest_exponent(chain) - 24), of_products - 24)
    };
    let sum: f64 = (0..chains).map(chain_sum).sum();
    // An addend that is shifted out altogether leaves no sign behind.
    let addend = if addend.exponent < exponent - 25 { 0.0 } else { floored(addend.value, exponent - 24) };
    ((floored(sum, exponent - 31) + addend) as f32).into()
}

fn flushed(value: f32) -> f32 {
    if value.is_subnormal() { 0_f32.copysign(value) } else { value }
}

/// Of up to four products.
fn pairwise(left: &[Number], right: &[Number]) -> f32 {
    let normal = |factor: &Number| if factor.is_subnormal { 0.0 } else { factor.value };
    let mut products = [0.0; 4];
    for (product, (a, b)) in products.iter_mut().zip(left.iter().zip(right)) {
        *product = flushed((normal(a) * normal(b)) as f32);
    }
    flushed(flushed(products[0] + products[1]) + flushed(products[2] + products[3]))
}

#[cfg(test)]
mod tests {
    use super::*;

    const AMPERE: Accumulation = Accumulation::Aligned { terms: 8, fraction_bits: 24 };
    const HOPPER: Accumulation = Accumulation::Aligned { terms: 16, fraction_bits: 25 };
    const CDNA_2: Accumulation = Accumulation::Pairwise { terms: 4 };
    const CDNA_3: Accumulation = Accumulation::TwoStages { terms: 8, chains: 1 };

    /// The sum of `addend` and the products of pairs of halves.
    fn sum(rule: Accumulation, pairs: &[(f64, f64)], addend: f64) -> f64 {
        let left = Vec::from_iter(pairs.iter().map(|pair| Number::new(pair.0, -14)));
        let right = Vec::from_iter(pairs.iter().map(|pair| Number::new(pair.1, -14)));
        rule.apply(&left, &right, addend, Format::F32)
    }

    fn two(power: i32) -> f64 {
        2_f64.powi(power)
    }

    #[test]
    fn hopper_keeps_one_more_bit_than_ampere() {
        let small = [(two(-12), two(-13)); 4];
        assert_eq!(sum(AMPERE, &small, 1.0), 1.0);
        assert_eq!(sum(HOPPER, &small, 1.0), 1.0 + two(-23));
    }

    #[test]
    fn a_product_is_aligned_by_its_factors_exponents() {
        // 2.25 counts as having the exponent 0, so the small products keep their place.
        let mut pairs = vec![(two(-12), two(-12)); 4];
        pairs.push((1.5, 1.5));
        assert_eq!(sum(AMPERE, &pairs, 0.0), 2.25 + two(-22));
        pairs[4] = (2.25, 1.0);
        assert_eq!(sum(AMPERE, &pairs, 0.0), 2.25);
    }

    #[test]
    fn nvidia_cuts_a_sum_and_amd_rounds_it() {
        let pairs = [(1.5 * two(-12), two(-11))];
        assert_eq!(sum(HOPPER, &pairs, 1.0), 1.0 + two(-23));
        assert_eq!(sum(CDNA_3, &pairs, 1.0), 1.0 + two(-22));
    }

    #[test]
    fn only_cdna_2_flushes_a_subnormal_factor() {
        let pairs = [(two(-20), 1024.0)];
        assert_eq!(sum(CDNA_2, &pairs, 0.0), 0.0);
        assert_eq!([AMPERE, CDNA_3].map(|rule| sum(rule, &pairs, 0.0)), [two(-10); 2]);
    }

    #[test]
    fn every_rule_is_exact_on_small_integers_and_passes_on_what_is_not_finite() {
        let mut rng = fastrand::Rng::with_seed(8);
        let in_chains = Accumulation::TwoStages { terms: 16, chains: 2 };
        for rule in [Accumulation::Once, Accumulation::Fused, AMPERE, HOPPER, CDNA_2, CDNA_3, in_chains] {
            for _ in 0..200 {
                let mut pairs = Vec::from_iter((0..32).map(|_| (rng.i8(..).into(), rng.i8(..).into())));
                let addend = f64::from(rng.i16(..));
                let exact = pairs.iter().fold(addend, |all, (a, b): &(f64, f64)| all + a * b);
                assert_eq!(sum(rule, &pairs, addend), exact, "{rule:?}");
                pairs[rng.usize(..16)] = (f64::INFINITY, -1.0);
                assert_eq!(sum(rule, &pairs, addend), f64::NEG_INFINITY, "{rule:?}");
                pairs[rng.usize(16..32)] = (f64::INFINITY, 0.0);
                assert!(sum(rule, &pairs, addend).is_nan(), "{rule:?}");
            }
        }
    }
}
