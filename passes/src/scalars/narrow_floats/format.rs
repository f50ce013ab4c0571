//! The floats of eight bits and fewer.

use melior::ir::TypeLike;

use crate::mlir::{Type, TypeExt};

/// What a format has in place of its greatest numbers, or of its negative zero.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Specials {
    /// Infinities and NaNs, as in IEEE 754.
    Ieee,
    /// Only a NaN, with every bit set.
    NanOnTop,
    /// Only a NaN, where the negative zero would be.
    NanForNegativeZero,
    None,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Format {
    pub name: &'static str,
    pub bits: u32,
    pub fraction_bits: u32,
    pub bias: i64,
    pub specials: Specials,
}

const fn format(name: &'static str, bits: u32, fraction_bits: u32, bias: i64, specials: Specials) -> Format {
    Format { name, bits, fraction_bits, bias, specials }
}

pub(crate) const E5M2: Format = format("f8E5M2", 8, 2, 15, Specials::Ieee);
pub(crate) const E4M3FN: Format = format("f8E4M3FN", 8, 3, 7, Specials::NanOnTop);
pub(crate) const E5M2FNUZ: Format = format("f8E5M2FNUZ", 8, 2, 16, Specials::NanForNegativeZero);
pub(crate) const E4M3FNUZ: Format = format("f8E4M3FNUZ", 8, 3, 8, Specials::NanForNegativeZero);
pub(crate) const E2M1FN: Format = format("f4E2M1FN", 4, 1, 1, Specials::None);
/// A power of two. It alone has no sign and no zero.
pub(crate) const E8M0: Format = format("f8E8M0FNU", 8, 0, 127, Specials::NanOnTop);

const ALL: [Format; 11] = [
    E5M2,
    E4M3FN,
    E5M2FNUZ,
    E4M3FNUZ,
    E2M1FN,
    E8M0,
    format("f8E4M3", 8, 3, 7, Specials::Ieee),
    format("f8E3M4", 8, 4, 3, Specials::Ieee),
    format("f8E4M3B11FNUZ", 8, 3, 11, Specials::NanForNegativeZero),
    format("f6E2M3FN", 6, 3, 1, Specials::None),
    format("f6E3M2FN", 6, 2, 3, Specials::None),
];

impl Format {
    /// That of a scalar, or of a vector's elements.
    pub fn of(ty: Type<'_>) -> Option<Self> {
        let element = Some(ty.element()).filter(|it| !ty.is_mem_ref() && !ty.is_tensor() && it.is_float())?;
        let name = element.bit_width().filter(|&bits| bits <= 8).map(|_| element.to_text())?;
        ALL.into_iter().find(|format| format.name == name)
    }

    pub fn sign(self) -> i64 {
        1 << (self.bits - 1)
    }

    /// The bits of its greatest number.
    pub fn largest(self) -> i64 {
        match self.specials {
            Specials::Ieee => self.sign() - (1 << self.fraction_bits) - 1,
            Specials::NanOnTop => self.sign() - 2,
            Specials::NanForNegativeZero | Specials::None => self.sign() - 1,
        }
    }

    /// What a magnitude that is too great becomes: an infinity, or else a NaN, or else the greatest number.
    pub fn overflow(self) -> i64 {
        self.largest() + i64::from(self.specials != Specials::None)
    }

    pub fn nan(self) -> i64 {
        self.overflow() | if self.specials == Specials::Ieee { 1 << (self.fraction_bits - 1) } else { 0 }
    }
}
