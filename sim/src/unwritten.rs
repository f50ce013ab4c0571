//! Follows bits that nothing has written through arithmetic.

/// Up to eight bytes, and which of their bits nothing has written.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Word {
    pub bits: u64,
    pub unwritten: u64,
}

impl Word {
    pub fn written(bits: u64) -> Self {
        Self { bits, unwritten: 0 }
    }

    /// A result of which every bit depends on every operand.
    pub fn computed(bits: u64, is_unwritten: bool) -> Self {
        Self { bits, unwritten: if is_unwritten { u64::MAX } else { 0 } }
    }

    /// The `bits` bits from `shift` up.
    #[inline]
    pub fn field(self, shift: u32, bits: u32) -> Self {
        let mask = crate::lanes::low_bits(bits);
        Self { bits: self.bits >> shift & mask, unwritten: self.unwritten >> shift & mask }
    }

    /// It with `other` from `shift` up, where it must have zeros.
    #[inline]
    pub fn with(self, other: Self, shift: u32) -> Self {
        Self { bits: self.bits | other.bits << shift, unwritten: self.unwritten | other.unwritten << shift }
    }

    /// 1 or 0. One bit that is written and set decides it.
    pub fn is_not_zero(self) -> Self {
        let is_open = self.unwritten != 0 && self.bits & !self.unwritten == 0;
        Self { bits: (self.bits != 0).into(), unwritten: is_open.into() }
    }
}

/// The most operands that an operation has.
pub(crate) const MAX_OPERANDS: usize = 5;

/// What is tried in place of unwritten bits: the extremes of each type, and two patterns with no order in them.
const FILLS: [u64; 6] =
    [0, u64::MAX, 0x7e7e_7e7e_7e7e_7e7e, 0x8181_8181_8181_8181, 0x3c6e_f372_3e94_b82b, 0xc391_0c8d_c16b_47d4];

/// The bits of `operation`'s result that depend on unwritten bits of its operands.
///
/// It finds them by trying other values in their place. So it needs no rule for each operation, and never blames a bit
/// that does not depend on them: `x & 0` is written, and so is a select whose chosen arm is.
pub(crate) fn spread(operands: &[Word], operation: &dyn Fn(&[u64]) -> u64) -> u64 {
    let attempt = |fill: &dyn Fn(usize) -> u64| {
        let mut values = [0; MAX_OPERANDS];
        for (number, (value, operand)) in values.iter_mut().zip(operands).enumerate() {
            *value = operand.bits & !operand.unwritten | fill(number) & operand.unwritten;
        }
        operation(&values[..operands.len()])
    };
    let actual = attempt(&|number| operands[number].bits);
    // An equality changes only if the operands are made alike.
    let mut changed = actual ^ attempt(&|number| operands.get(number ^ 1).map_or(0, |other| other.bits));
    for start in 0..FILLS.len() {
        changed |= actual ^ attempt(&|number| FILLS[(start + number) % FILLS.len()]);
    }
    if operands.iter().filter(|operand| operand.unwritten != 0).count() > 1 {
        changed |= (actual ^ attempt(&|_| 0)) | (actual ^ attempt(&|_| u64::MAX));
    }
    changed
}

#[cfg(test)]
mod tests {
    use super::*;

    const HIGH_HALF: Word = Word { bits: 7, unwritten: 0xffff_ffff_0000_0000 };
    const BLANK: Word = Word { bits: 0, unwritten: u64::MAX };

    #[test]
    fn a_result_depends_only_on_the_bits_that_it_uses() {
        assert_eq!(spread(&[HIGH_HALF, Word::written(5)], &|it| it[0].wrapping_add(it[1]) & 0xffff_ffff), 0);
        assert_eq!(spread(&[BLANK, Word::written(0xf0)], &|it| it[0] & it[1]), 0xf0);
        let select = |it: &[u64]| if it[2] != 0 { it[0] } else { it[1] };
        assert_eq!(spread(&[Word::written(1), BLANK, Word::written(1)], &select), 0);
        assert_eq!(spread(&[Word::written(1), BLANK, Word::written(0)], &select), u64::MAX);
    }

    #[test]
    fn comparisons_and_differences_of_unwritten_values_are_unwritten() {
        assert_eq!(spread(&[BLANK, Word::written(12345)], &|it| (it[0] == it[1]).into()), 1);
        assert_eq!(spread(&[BLANK, BLANK], &|it| it[0] & it[1]), u64::MAX);
        assert_ne!(spread(&[BLANK, BLANK], &|it| it[0].wrapping_sub(it[1])), 0);
    }
}
