//! The types that mnemonics name.

use crate::float::Format;
use crate::lanes::low_bits;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Unsigned,
    Signed,
    Float(Format),
    /// A float of 4 or 6 bits, with this many in its fraction. It has no infinity and no NaN.
    Tiny(u32),
    /// A condition: a bit for each lane in a scalar register, or SCC.
    Flag,
    /// No operand, but the lane's own number.
    Lane,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Type {
    pub kind: Kind,
    pub bits: u32,
}

pub(super) const FLAG: Type = Type { kind: Kind::Flag, bits: 1 };
pub(super) const LANE: Type = Type { kind: Kind::Lane, bits: 32 };
pub(super) const U16: Type = Type::unsigned(16);
pub(super) const U32: Type = Type::unsigned(32);
pub(super) const U64: Type = Type::unsigned(64);
pub(super) const I32: Type = Type::signed(32);
pub(super) const F16: Type = Type::float(Format::F16);
pub(super) const F32: Type = Type::float(Format::F32);

impl Type {
    pub const fn unsigned(bits: u32) -> Self {
        Self { kind: Kind::Unsigned, bits }
    }

    pub const fn signed(bits: u32) -> Self {
        Self { kind: Kind::Signed, bits }
    }

    pub const fn float(format: Format) -> Self {
        Self { kind: Kind::Float(format), bits: format.bits() }
    }

    /// Bits count as unsigned, and so does `iu`, whose sign is a modifier.
    pub fn named(name: &str) -> Option<Self> {
        Some(match name {
            "fp4" => Self { kind: Kind::Tiny(1), bits: 4 },
            "fp6" => Self { kind: Kind::Tiny(3), bits: 6 },
            "bf6" => Self { kind: Kind::Tiny(2), bits: 6 },
            "fp8" => Self::float(Format::E4M3),
            "bf8" => Self::float(Format::E5M2),
            "f16" => F16,
            "bf16" => Self::float(Format::BF16),
            "f32" => F32,
            "f64" => Self::float(Format::F64),
            _ => {
                let (letters, digits) = name.split_at(name.find(|letter: char| letter.is_ascii_digit())?);
                let bits = digits.parse().ok().filter(|bits| matches!(bits, 4 | 8 | 16 | 24 | 32 | 64))?;
                match letters {
                    "b" | "u" | "iu" => Self::unsigned(bits),
                    "i" => Self::signed(bits),
                    _ => return None,
                }
            }
        })
    }

    pub fn format(self) -> Option<Format> {
        if let Kind::Float(format) = self.kind { Some(format) } else { None }
    }

    pub fn is_signed(self) -> bool {
        self.kind == Kind::Signed
    }

    /// The value of an integer's low bits.
    #[inline]
    pub fn integer(self, bits: u64) -> i128 {
        let unused = 64 - self.bits;
        if self.is_signed() { ((bits << unused) as i64 >> unused).into() } else { (bits << unused >> unused).into() }
    }

    pub fn saturate(self, value: i128) -> u64 {
        let greatest = i128::from(low_bits(self.bits - u32::from(self.is_signed())));
        value.clamp(if self.is_signed() { -greatest - 1 } else { 0 }, greatest) as u64 & low_bits(self.bits)
    }
}

/// A mnemonic taken apart: `v_cvt_pk_u8_f32_e64` is the stem `cvt_pk` with two types.
pub(super) struct Name {
    pub stem: String,
    pub types: Vec<Type>,
}

impl Name {
    /// The first word is left out, and so are those that do not change the meaning.
    pub fn parse(mnemonic: &str) -> Self {
        let mut words = Vec::new();
        let mut types = Vec::new();
        for word in mnemonic.split('_').skip(1) {
            match Type::named(word) {
                Some(ty) => types.push(ty),
                None if matches!(word, "e32" | "e64" | "dpp" | "sdwa" | "dual" | "nc" | "num") => {}
                None => words.push(word),
            }
        }
        Self { stem: words.join("_"), types }
    }
}
