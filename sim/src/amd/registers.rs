//! A wave's registers, with the checks on reading and writing them.

use std::ops::Range;

use super::waits::Receipt;
use super::wave::Wave;
use crate::engine::{Context, Source};
use crate::lanes::{self, Mask, low_bits};
use crate::unwritten::Word;
use crate::{Fault, Report, Result};

// Scalar registers are numbered as instructions encode them, and those that have no such number come after.
pub(super) const VCC: usize = 106;
pub(super) const TRAP_TEMPORARIES: usize = 108;
pub(super) const M0: usize = 124;
pub(super) const EXEC: usize = 126;
pub(super) const SCC: usize = 128;
pub(super) const FLAT_SCRATCH: usize = 129;
pub(super) const SCALARS: usize = 131;
/// The number of `a0` among the vector registers.
pub(super) const FIRST_ACCUMULATOR: usize = 512;

/// Registers in a row.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Span {
    pub first: usize,
    pub count: usize,
}

impl Span {
    pub const fn one(first: usize) -> Self {
        Self { first, count: 1 }
    }

    /// `count` registers from its register number `index`.
    pub fn part(self, index: usize, count: usize) -> Self {
        Self { first: self.first + index, count }
    }

    fn numbers(self) -> Range<usize> {
        self.first..self.first + self.count
    }
}

/// Some bits in a row, of one register or of two.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Field {
    pub shift: u32,
    pub bits: u32,
}

impl Field {
    pub const WHOLE: Self = Self { shift: 0, bits: 64 };

    pub fn half(is_high: bool) -> Self {
        Self { shift: 16 * u32::from(is_high), bits: 16 }
    }

    pub fn mask(self) -> u64 {
        low_bits(self.bits) << self.shift
    }

    /// Which halves of the register `index` it lies in.
    fn halves(self, index: usize) -> [bool; 2] {
        [0, 16].map(|half| (self.mask() >> (32 * index + half)) as u16 != 0)
    }
}

pub(super) type Lanes = [u64; 64];

/// Up to 64 bits for each lane.
#[derive(Clone)]
pub(super) struct Value {
    pub bits: Lanes,
    /// `None` if every bit is written.
    pub unwritten: Option<Box<Lanes>>,
}

impl Default for Value {
    fn default() -> Self {
        Self { bits: [0; 64], unwritten: None }
    }
}

impl Value {
    #[inline]
    pub fn word(&self, lane: usize) -> Word {
        Word { bits: self.bits[lane], unwritten: self.unwritten.as_ref().map_or(0, |bits| bits[lane]) }
    }

    #[inline]
    pub fn set(&mut self, lane: usize, word: Word) {
        self.bits[lane] = word.bits;
        if word.unwritten != 0 || self.unwritten.is_some() {
            self.unwritten.get_or_insert_with(|| Box::new([0; 64]))[lane] = word.unwritten;
        }
    }

    /// Gives the first `count` lanes the same word.
    #[inline]
    pub fn fill(&mut self, count: usize, word: Word) {
        self.bits[..count].fill(word.bits);
        self.unwritten = (word.unwritten != 0).then(|| Box::new([word.unwritten; 64]));
    }

    /// Moves the bits of the first `count` lanes about, with their marks.
    #[inline]
    pub fn rearrange(&mut self, count: usize, change: impl Fn(u64) -> u64) {
        for bits in &mut self.bits[..count] {
            *bits = change(*bits);
        }
        if let Some(unwritten) = &mut self.unwritten {
            **unwritten = unwritten.map(change);
        }
        self.unwritten.take_if(|unwritten| **unwritten == [0; 64]);
    }
}

#[derive(Clone, Copy, Default)]
pub(super) struct ScalarRegister {
    pub bits: u32,
    pub unwritten: u32,
    source: Source,
    loaded_by: Receipt,
}

#[derive(Clone)]
pub(super) struct VectorRegister {
    pub bits: [u32; 64],
    unwritten: Option<Box<[u32; 64]>>,
    /// The lanes that have never written it.
    blank: Mask,
    source: Source,
    /// For each half.
    loaded_by: [Receipt; 2],
}

impl ScalarRegister {
    pub fn new(is_unwritten: bool) -> Self {
        Self { unwritten: if is_unwritten { u32::MAX } else { 0 }, ..Self::default() }
    }
}

impl VectorRegister {
    pub fn new(is_unwritten: bool) -> Self {
        let blank = if is_unwritten { Mask::MAX } else { 0 };
        Self { bits: [0; 64], unwritten: None, blank, source: Source::Nowhere, loaded_by: Default::default() }
    }

    fn unwritten(&self, lane: usize) -> u32 {
        if self.blank >> lane & 1 != 0 { u32::MAX } else { self.unwritten.as_ref().map_or(0, |bits| bits[lane]) }
    }
}

impl Wave<'_> {
    #[cold]
    fn undeclared(&self, context: &Context<'_>, letter: char, number: usize, declared: usize) -> Box<Report> {
        let why =
            format!("this uses {letter}{number}, and the kernel's descriptor declares only {declared} of that kind");
        self.fault(context, Fault::Misuse, why)
    }

    #[inline]
    fn scalar_slots(&self, context: &Context<'_>, span: Span) -> Result<Range<usize>> {
        let numbers = span.numbers();
        let declared = self.entry.scalars;
        if numbers.end > if span.first < VCC { declared } else { SCALARS } {
            return Err(self.undeclared(context, 's', numbers.end - 1, declared));
        }
        Ok(numbers)
    }

    #[inline]
    fn vector_slots(&self, context: &Context<'_>, span: Span) -> Result<Range<usize>> {
        let (letter, first, start, declared) = match span.first.checked_sub(FIRST_ACCUMULATOR) {
            None => ('v', span.first, 0, self.entry.vectors),
            Some(first) => ('a', first, self.entry.vectors, self.entry.accumulators),
        };
        if first + span.count > declared {
            return Err(self.undeclared(context, letter, first + span.count - 1, declared));
        }
        Ok(start + first..start + first + span.count)
    }

    #[inline]
    fn require_arrived(&self, context: &Context<'_>, load: Receipt) -> Result<()> {
        if self.waits.is_over(load) || !context.checks.waits {
            return Ok(());
        }
        let why = "missing wait: this uses a register before the `s_waitcnt` that covers its load";
        let report = self.fault(context, Fault::MissingWait, why);
        Err(report.note_at(Some(context.position_of(load.instruction)), "the load started here"))
    }

    /// One register or two.
    #[inline]
    pub fn scalar(&mut self, context: &Context<'_>, span: Span) -> Result<Word> {
        let mut word = Word::default();
        for slot in self.scalar_slots(context, span)?.rev() {
            let register = self.scalars[slot];
            self.require_arrived(context, register.loaded_by)?;
            word.bits = word.bits << 32 | u64::from(register.bits);
            word.unwritten = word.unwritten << 32 | u64::from(register.unwritten);
            if register.unwritten != 0 {
                self.source = register.source;
            }
        }
        Ok(word)
    }

    /// The same, if it is written. `how` says what it is used for.
    pub fn known_scalar(&mut self, context: &Context<'_>, span: Span, how: &str) -> Result<u64> {
        let word = self.scalar(context, span)?;
        if word.unwritten != 0 {
            return Err(context.unwritten(self.first_lane(), how, self.source));
        }
        Ok(word.bits)
    }

    #[inline]
    pub fn set_scalar(&mut self, context: &Context<'_>, span: Span, word: Word) -> Result<()> {
        self.load_scalar(context, span, word, Receipt::default())
    }

    /// Writes what a load gives, which must be waited for.
    #[inline]
    pub fn load_scalar(&mut self, context: &Context<'_>, span: Span, mut word: Word, loaded_by: Receipt) -> Result<()> {
        if span.first == EXEC && word.unwritten & self.target.all_lanes() != 0 {
            return Err(context.unwritten(lanes::first(word.unwritten), "branched on", self.source));
        }
        for slot in self.scalar_slots(context, span)? {
            let bits = word.bits as u32;
            let unwritten = word.unwritten as u32;
            self.scalars[slot] = ScalarRegister { bits, unwritten, source: self.source, loaded_by };
            word = Word { bits: word.bits >> 32, unwritten: word.unwritten >> 32 };
        }
        Ok(())
    }

    /// Reads one register or two. Only `lanes` of `value`, and of those only the bits of `used`, mean anything.
    #[inline]
    pub fn read_into(
        &mut self,
        context: &Context<'_>,
        span: Span,
        lanes: Mask,
        used: Field,
        value: &mut Value,
    ) -> Result<()> {
        let count = self.target.lanes;
        value.unwritten = None;
        for (index, slot) in self.vector_slots(context, span)?.enumerate().take(2) {
            let register = &self.vectors[slot];
            for (load, is_used) in register.loaded_by.into_iter().zip(used.halves(index)) {
                if is_used {
                    self.require_arrived(context, load)?;
                }
            }
            let pairs = value.bits[..count].iter_mut().zip(&register.bits);
            if index == 0 {
                for (wide, &bits) in pairs {
                    *wide = bits.into();
                }
            } else {
                for (wide, &bits) in pairs {
                    *wide |= u64::from(bits) << 32;
                }
            }
            if register.blank & lanes == 0 && register.unwritten.is_none() {
                continue;
            }
            for lane in lanes::each(lanes) {
                let unwritten = u64::from(register.unwritten(lane)) << (32 * index) & used.mask();
                if unwritten != 0 {
                    value.unwritten.get_or_insert_with(|| Box::new([0; 64]))[lane] |= unwritten;
                    self.source = register.source;
                }
            }
        }
        Ok(())
    }

    pub fn vector(&mut self, context: &Context<'_>, span: Span, lanes: Mask) -> Result<Value> {
        let mut value = Value::default();
        self.read_into(context, span, lanes, Field::WHOLE, &mut value)?;
        Ok(value)
    }

    /// The same, if it is written. `how` says what it is used for.
    pub fn known_vector(&mut self, context: &Context<'_>, span: Span, lanes: Mask, how: &str) -> Result<Lanes> {
        let value = self.vector(context, span, lanes)?;
        match value.unwritten.and_then(|unwritten| unwritten.iter().position(|&bits| bits != 0)) {
            Some(lane) => Err(context.unwritten(lane, how, self.source)),
            None => Ok(value.bits),
        }
    }

    pub fn set_vector(&mut self, context: &Context<'_>, span: Span, value: &Value, lanes: Mask) -> Result<()> {
        self.load_vector(context, (span, Field::WHOLE), value, lanes, Receipt::default())
    }

    /// Puts the low bits of `value` in a field of one register or two, and keeps the rest.
    #[inline]
    pub fn load_vector(
        &mut self,
        context: &Context<'_>,
        (span, field): (Span, Field),
        value: &Value,
        lanes: Mask,
        loaded_by: Receipt,
    ) -> Result<()> {
        for (index, slot) in self.vector_slots(context, span)?.enumerate().take(2) {
            let register = &mut self.vectors[slot];
            let mask = (field.mask() >> (32 * index)) as u32;
            let merge = |old: u32, new: u64| old & !mask | (new << field.shift >> (32 * index)) as u32 & mask;
            if lanes == self.target.all_lanes() {
                let pairs = register.bits[..self.target.lanes].iter_mut().zip(&value.bits);
                for (old, &new) in pairs {
                    *old = merge(*old, new);
                }
            } else {
                for lane in lanes::each(lanes) {
                    register.bits[lane] = merge(register.bits[lane], value.bits[lane]);
                }
            }
            for (load, is_written) in register.loaded_by.iter_mut().zip(field.halves(index)) {
                if is_written {
                    *load = loaded_by;
                }
            }
            let stays_partly_blank = mask != u32::MAX && register.blank & lanes != 0;
            if value.unwritten.is_some() || register.unwritten.is_some() || stays_partly_blank {
                let mut unwritten = register.unwritten.as_deref().copied().unwrap_or([0; 64]);
                for lane in lanes::each(lanes) {
                    unwritten[lane] = merge(register.unwritten(lane), value.word(lane).unwritten);
                }
                register.unwritten = (unwritten != [0; 64]).then(|| Box::new(unwritten));
                if value.unwritten.is_some() {
                    register.source = self.source;
                }
            }
            register.blank &= !lanes;
        }
        Ok(())
    }
}
