//! Where an operation's values come from and go to, with the modifiers on the way.

use super::registers::{Field, Value};
use super::syntax::{Operand, Term};
use super::types::{Kind, Type};
use super::waits::Receipt;
use super::wave::Wave;
use crate::Result;
use crate::engine::Context;
use crate::float::{Format, NEAREST};
use crate::lanes::{self, Mask, low_bits};
use crate::unwritten::Word;

#[derive(Clone, Copy)]
pub(super) struct Input {
    pub term: Term,
    pub ty: Type,
    pub field: Field,
    pub is_sign_extended: bool,
    pub is_absolute: bool,
    pub is_negated: bool,
    /// The term's bits, if it is no register.
    constant: u64,
}

/// A constant as an operand of type `ty` takes it.
fn constant(term: Term, ty: Type) -> u64 {
    match (term, ty.kind) {
        (Term::Integer(value), _) => value as u64,
        (Term::Float(value), Kind::Float(format)) => format.encode(value, NEAREST),
        (Term::Float(value), _) => if ty.bits == 64 { Format::F64 } else { Format::F32 }.encode(value, NEAREST),
        (Term::Literal(bits), Kind::Float(Format::F64)) if bits >> 32 == 0 => bits << 32,
        (Term::Literal(bits), Kind::Signed) if bits >> 32 == 0 => bits as i32 as u64,
        (Term::Literal(bits), _) => bits,
        _ => 0,
    }
}

impl Input {
    pub fn new(operand: impl Into<Operand>, ty: Type) -> Self {
        let Operand { term, is_negated, is_absolute, is_sign_extended, is_high } = operand.into();
        let whole = Field { shift: 0, bits: if ty.kind == Kind::Flag { 64 } else { ty.bits } };
        let field = if is_high { Field::half(true) } else { whole };
        Self { term, ty, field, is_sign_extended, is_absolute, is_negated, constant: constant(term, ty) }
    }

    /// Takes the element number `index` of a packed operand.
    pub fn element(self, index: u32) -> Self {
        Self { field: Field { shift: index * self.ty.bits, bits: self.ty.bits }, ..self }
    }

    /// The same, `offset` registers further on.
    pub fn indexed(self, offset: usize) -> Self {
        match self.term {
            Term::Vector(span) => Self { term: Term::Vector(span.part(offset, span.count)), ..self },
            _ => self,
        }
    }

    fn sign(&self, is_on: bool) -> u64 {
        u64::from(is_on) << (self.ty.bits - 1)
    }

    /// The modifiers that only move or clear bits, and so apply to the marks of unwritten ones too.
    #[inline]
    fn select(&self, bits: u64) -> u64 {
        let Field { shift, bits: width } = self.field;
        let unused = 64 - self.field.bits;
        let field = bits >> shift & low_bits(width);
        let extended = if self.is_sign_extended { ((field << unused) as i64 >> unused) as u64 } else { field };
        if self.ty.kind == Kind::Flag {
            extended
        } else {
            extended & low_bits(self.ty.bits) & !self.sign(self.is_absolute)
        }
    }

    /// For an operand that is the same in every lane.
    #[inline]
    pub fn word(&self, wave: &mut Wave<'_>, context: &Context<'_>) -> Result<Word> {
        let word = match self.term {
            Term::Scalar(span) => wave.scalar(context, span)?,
            _ => Word::written(self.constant),
        };
        let unwritten = if word.unwritten == 0 { 0 } else { self.select(word.unwritten) };
        Ok(Word { bits: self.select(word.bits) ^ self.sign(self.is_negated), unwritten })
    }

    /// The same, if it is written. `how` says what it is used for.
    pub fn known(&self, wave: &mut Wave<'_>, context: &Context<'_>, how: &str) -> Result<u64> {
        let word = self.word(wave, context)?;
        if word.unwritten == 0 { Ok(word.bits) } else { Err(context.unwritten(wave.first_lane(), how, wave.source)) }
    }

    /// Only `lanes` of `value` mean anything afterwards.
    #[inline]
    pub fn read_into(&self, wave: &mut Wave<'_>, context: &Context<'_>, lanes: Mask, value: &mut Value) -> Result<()> {
        let count = wave.target.lanes;
        match (self.term, self.ty.kind) {
            (Term::Vector(span), _) => {
                wave.read_into(context, span, lanes, self.field, value)?;
                if self.field.bits != 32 * span.count as u32 || self.ty.bits < 32 || self.is_absolute {
                    value.rearrange(count, |bits| self.select(bits));
                }
                if self.is_negated {
                    for bits in &mut value.bits[..count] {
                        *bits ^= self.sign(true);
                    }
                }
            }
            (_, Kind::Flag) => {
                let Word { bits, unwritten } = self.word(wave, context)?;
                value.unwritten = None;
                for lane in lanes::each(lanes) {
                    value.set(lane, Word { bits: bits >> lane & 1, unwritten: unwritten >> lane & 1 });
                }
            }
            (_, Kind::Lane) => *value = Value { bits: std::array::from_fn(|lane| lane as u64), unwritten: None },
            _ => value.fill(count, self.word(wave, context)?),
        }
        Ok(())
    }

    pub fn read(&self, wave: &mut Wave<'_>, context: &Context<'_>, lanes: Mask) -> Result<Value> {
        let mut value = Value::default();
        self.read_into(wave, context, lanes, &mut value)?;
        Ok(value)
    }
}

/// What becomes of a register's bits that a narrow result does not fill.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Rest {
    Kept,
    Zeroed,
    /// Those above take the result's sign, and those below are zeroed.
    Extended,
}

#[derive(Clone, Copy)]
pub(super) struct Output {
    pub term: Term,
    pub ty: Type,
    pub field: Field,
    pub rest: Rest,
}

impl Output {
    pub fn new(term: Term, ty: Type) -> Self {
        Self { term, ty, field: Field { shift: 0, bits: ty.bits }, rest: Rest::Zeroed }
    }

    /// The same, `offset` registers further on.
    pub fn indexed(self, offset: usize) -> Self {
        Self { term: Input::new(self.term, self.ty).indexed(offset).term, ..self }
    }

    /// Lanes that are not among `lanes` keep their registers, and get 0 in a mask.
    #[inline]
    pub fn write(&self, wave: &mut Wave<'_>, context: &Context<'_>, value: &mut Value, lanes: Mask) -> Result<()> {
        match self.term {
            Term::Vector(span) if self.rest == Rest::Kept => {
                wave.load_vector(context, (span, self.field), value, lanes, Receipt::default())
            }
            Term::Vector(span) => {
                let Field { shift, bits } = self.field;
                let unused = 64 - self.field.bits;
                if bits < 32 && self.rest == Rest::Extended {
                    value
                        .rearrange(wave.target.lanes, |result| (((result << unused) as i64 >> unused) as u64) << shift);
                } else if bits < 32 {
                    value.rearrange(wave.target.lanes, |result| (result & low_bits(bits)) << shift);
                }
                wave.set_vector(context, span, value, lanes)
            }
            Term::Scalar(span) => {
                let gather = |bits: &[u64; 64]| lanes::select(lanes, |lane| bits[lane] & 1 != 0);
                let word = Word { bits: gather(&value.bits), unwritten: value.unwritten.as_deref().map_or(0, gather) };
                wave.set_scalar(context, span, word)
            }
            _ => Ok(()),
        }
    }
}
