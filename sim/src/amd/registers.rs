//! A wave's registers: their numbers, and what each holds.

use std::ops::Range;

use super::waits::Receipt;
use crate::engine::Source;
use crate::lanes::{Mask, low_bits};
use crate::unwritten::Word;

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

    pub fn numbers(self) -> Range<usize> {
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
    pub fn halves(self, index: usize) -> [bool; 2] {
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
    pub source: Source,
    pub loaded_by: Receipt,
}

#[derive(Clone)]
pub(super) struct VectorRegister {
    pub bits: [u32; 64],
    pub unwritten: Option<Box<[u32; 64]>>,
    /// The lanes that have never written it.
    pub blank: Mask,
    pub source: Source,
    /// For each half.
    pub loaded_by: [Receipt; 2],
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

    pub fn unwritten(&self, lane: usize) -> u32 {
        if self.blank >> lane & 1 != 0 { u32::MAX } else { self.unwritten.as_ref().map_or(0, |bits| bits[lane]) }
    }
}
