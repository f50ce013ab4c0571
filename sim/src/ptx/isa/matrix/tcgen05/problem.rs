//! The instruction descriptor of a `tcgen05.mma`, which says at run time what it multiplies.

use super::cells::Group;
use crate::finite::Finite;
use crate::float::Format;
use crate::lanes::low_bits;
use crate::ptx::types::{Kind, Type};

/// The types that an instruction can multiply, as its `.kind` says.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Family {
    Tf32,
    Halves,
    Integers,
    /// Floats of 8, 6 and 4 bits, which take a byte each.
    Bytes,
    /// 4-bit floats with no padding.
    Nibbles,
}

impl Family {
    fn factor(self, code: u64) -> Option<Type> {
        Some(match (self, code) {
            (Self::Tf32, 2) => Type::new(Kind::Tf32, 32),
            (Self::Halves, 0) => Type::float(Format::F16),
            (Self::Halves, 1) => Type::float(Format::BF16),
            (Self::Integers, 0) => Type::new(Kind::Unsigned, 8),
            (Self::Integers, 1) => Type::new(Kind::Signed, 8),
            (Self::Bytes, 0) => Type::float(Format::E4M3),
            (Self::Bytes, 1) => Type::float(Format::E5M2),
            (Self::Bytes, 3) => Type::new(Kind::Tiny(Finite::E2M3), 8),
            (Self::Bytes, 4) => Type::new(Kind::Tiny(Finite::E3M2), 8),
            (Self::Bytes, 5) => Type::new(Kind::Tiny(Finite::E2M1), 8),
            (Self::Nibbles, 1) => Type::new(Kind::Tiny(Finite::E2M1), 4),
            _ => return None,
        })
    }

    fn sum(self, code: u64) -> Option<Type> {
        match (self, code) {
            (Self::Halves | Self::Bytes, 0) => Some(Type::float(Format::F16)),
            (Self::Tf32 | Self::Halves | Self::Bytes, 1) => Some(Type::float(Format::F32)),
            (Self::Integers, 2) => Some(Type::S32),
            _ => None,
        }
    }
}

/// What a descriptor says of A or of B.
#[derive(Clone, Copy)]
pub(super) struct Side {
    pub ty: Type,
    pub is_transposed: bool,
    /// The byte of a cell at which a row's scales start.
    pub first_scale: usize,
}

pub(super) struct Problem {
    /// Of all the blocks together.
    pub m: usize,
    pub n: usize,
    pub k: usize,
    pub a: Side,
    pub b: Side,
    pub sum: Type,
    pub scale: Type,
    pub is_negated: bool,
    pub saturates: bool,
}

impl Problem {
    /// `scales` is how many each row has, or 0. The error says what is wrong with the descriptor.
    pub fn read(bits: u64, family: Family, group: Group, scales: usize) -> Result<Self, String> {
        let field = |shift: u32, width: u32| bits >> shift & low_bits(width);
        if field(2, 1) != 0 {
            return Err("it is for a sparse product".into());
        }
        if family == Family::Nibbles && field(31, 1) != 0 {
            return Err("a depth of 96 is not modelled".into());
        }
        let side = |type_at: u32, transposition_at: u32, scale_at: u32| {
            let ty = family.factor(field(type_at, 3)).ok_or("its factors are not of the instruction's kind")?;
            let side =
                Side { ty, is_transposed: field(transposition_at, 1) != 0, first_scale: field(scale_at, 2) as usize };
            if scales != 0 && !side.first_scale.is_multiple_of(scales) {
                return Err("it selects no scales");
            }
            if side.is_transposed && family == Family::Nibbles {
                return Err("packed 4-bit floats cannot be transposed");
            }
            Ok(side)
        };
        let a = side(7, 15, 29)?;
        let b = side(10, 16, 4)?;
        let sum = if scales == 0 { family.sum(field(4, 2)) } else { Some(Type::float(Format::F32)) };
        let sum = sum.ok_or("its sum is not of the instruction's kind")?;
        let scale = if field(23, 1) != 0 { Type::new(Kind::Exponent, 8) } else { Type::float(Format::E4M3) };
        if matches!(scales, 1 | 2) && scale.kind != Kind::Exponent {
            return Err("scales of E4M3 come four to a row".into());
        }

        let m = 16 * field(24, 5) as usize;
        let n = 8 * field(17, 6) as usize;
        let blocks = group.size();
        let has_rows = m == 128 * blocks || m == 64 * blocks && (scales == 0 || group == Group::Pair);
        let column_step = if b.is_transposed && b.ty.bits == 8 { 16 } else { 8 } * blocks;
        if !has_rows || !(column_step..=256).contains(&n) || !n.is_multiple_of(column_step) {
            return Err(format!("this instruction makes no product of {m} by {n}"));
        }
        let is_negated = field(13, 1) != field(14, 1);
        Ok(Self { m, n, k: 256 / a.ty.bits as usize, a, b, sum, scale, is_negated, saturates: field(3, 1) != 0 })
    }
}
