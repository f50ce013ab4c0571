//! PTX's types and state spaces.

use crate::finite::Finite;
use crate::float::Format;
use crate::lanes::low_bits;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Space {
    Generic,
    Global,
    Const,
    Shared,
    Local,
    Param,
}

impl Space {
    pub fn named(name: &str) -> Option<Self> {
        match name {
            "global" => Some(Self::Global),
            "const" => Some(Self::Const),
            "shared" | "shared::cta" | "shared::cluster" => Some(Self::Shared),
            "local" => Some(Self::Local),
            "param" | "param::entry" | "param::func" => Some(Self::Param),
            _ => None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Bits,
    Unsigned,
    Signed,
    Float(Format),
    /// An `f32` of which only the upper 19 bits count.
    Tf32,
    /// A float of under 8 bits, in the low bits of its element.
    Tiny(Finite),
    /// A scale that is an exponent alone.
    Exponent,
    Predicate,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Type {
    pub kind: Kind,
    /// The width of one element.
    pub bits: u32,
    /// Whether it holds two elements, as `f16x2` does.
    pub is_pair: bool,
}

impl Type {
    pub const PRED: Self = Self::new(Kind::Predicate, 1);
    pub const U32: Self = Self::new(Kind::Unsigned, 32);
    pub const S32: Self = Self::new(Kind::Signed, 32);
    pub const U64: Self = Self::new(Kind::Unsigned, 64);

    pub const fn new(kind: Kind, bits: u32) -> Self {
        Self { kind, bits, is_pair: false }
    }

    pub const fn float(format: Format) -> Self {
        Self::new(Kind::Float(format), format.bits())
    }

    pub fn named(name: &str) -> Option<Self> {
        let element = name.strip_suffix("x2").unwrap_or(name);
        let ty = match element {
            "pred" => Self::PRED,
            "tf32" => Self::new(Kind::Tf32, 32),
            "e2m1" => Self::new(Kind::Tiny(Finite::E2M1), 4),
            "e2m3" => Self::new(Kind::Tiny(Finite::E2M3), 8),
            "e3m2" => Self::new(Kind::Tiny(Finite::E3M2), 8),
            "ue8m0" => Self::new(Kind::Exponent, 8),
            "e4m3" | "ue4m3" => Self::float(Format::E4M3),
            "e5m2" => Self::float(Format::E5M2),
            "f16" => Self::float(Format::F16),
            "bf16" => Self::float(Format::BF16),
            "f32" => Self::float(Format::F32),
            "f64" => Self::float(Format::F64),
            "b1" | "b8" | "b16" | "b32" | "b64" | "b128" => Self::new(Kind::Bits, element[1..].parse().ok()?),
            "u2" | "u4" | "u8" | "u16" | "u32" | "u64" => Self::new(Kind::Unsigned, element[1..].parse().ok()?),
            "s2" | "s4" | "s8" | "s16" | "s32" | "s64" => Self::new(Kind::Signed, element[1..].parse().ok()?),
            _ => return None,
        };
        let is_pair = element != name;
        (!is_pair || matches!(ty.bits, 8 | 16) || matches!(element, "f32" | "e2m1")).then_some(Self { is_pair, ..ty })
    }

    /// The width of the whole.
    pub fn width(self) -> u32 {
        self.bits << u32::from(self.is_pair)
    }

    pub fn size(self) -> usize {
        self.width().div_ceil(8) as usize
    }

    pub fn format(self) -> Option<Format> {
        if let Kind::Float(format) = self.kind { Some(format) } else { None }
    }

    pub fn is_signed(self) -> bool {
        self.kind == Kind::Signed
    }

    /// Whether arithmetic takes it as integers that fit a lane.
    pub fn is_integer(self) -> bool {
        matches!(self.kind, Kind::Bits | Kind::Unsigned | Kind::Signed) && self.bits <= 64
    }

    /// The element in the low bits, widened with its sign if it has one.
    #[inline]
    pub fn extend(self, value: u64) -> u64 {
        let unused = 64_u32.saturating_sub(self.bits);
        if self.is_signed() { ((value << unused) as i64 >> unused) as u64 } else { value << unused >> unused }
    }

    /// The number that the element in the low bits stands for.
    #[inline]
    pub fn integer(self, value: u64) -> i128 {
        let extended = self.extend(value);
        if self.is_signed() { (extended as i64).into() } else { extended.into() }
    }

    /// The nearest number that it can hold.
    pub fn saturate(self, value: i128) -> u64 {
        let most = i128::from(low_bits(self.bits - u32::from(self.is_signed())));
        value.clamp(if self.is_signed() { -most - 1 } else { 0 }, most) as u64
    }

    /// Applies `operation` to the operands, or to each of their halves if they are pairs.
    #[inline]
    pub fn each_element<const N: usize>(self, operands: [u64; N], operation: impl Fn([u64; N]) -> u64) -> u64 {
        let mask = low_bits(self.bits);
        let low = operation(operands.map(|operand| operand & mask));
        if self.is_pair { low & mask | operation(operands.map(|it| it >> self.bits & mask)) << self.bits } else { low }
    }
}
