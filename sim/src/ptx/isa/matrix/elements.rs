//! A matrix of elements' bits, and its way to and from a warp's registers.

use crate::accumulation::Number;
use crate::engine::Source;
use crate::finite::{Finite, scale_of};
use crate::float::Format;
use crate::ptx::isa::convert::TF32_UNUSED;
use crate::ptx::registers::{LANES, Value};
use crate::ptx::types::{Kind, Type};
use crate::unwritten::Word;

/// A byte that holds a 4-bit float has it from this bit up.
pub(super) const PADDING_BELOW: u32 = 2;

/// The elements of `ty` in one register.
pub(super) fn per_register(ty: Type) -> usize {
    (32 / ty.bits).max(1) as usize
}

/// A matrix of elements' bits. B is kept with a row for each of its columns, so that both factors run along `k`.
pub(super) struct Matrix {
    pub ty: Type,
    pub columns: usize,
    pub elements: Vec<Word>,
}

/// The row and the column of a lane's element, given the lane and the element's number there.
pub(super) type Layout<'a> = &'a dyn Fn(usize, usize) -> (usize, usize);

impl Matrix {
    pub fn zeros(ty: Type, rows: usize, columns: usize) -> Self {
        Self { ty, columns, elements: vec![Word::default(); rows * columns] }
    }

    pub fn rows(&self) -> usize {
        self.elements.len() / self.columns
    }

    /// Sets an element to the one numbered `index` in `word`.
    pub fn set(&mut self, (row, column): (usize, usize), word: Word, index: usize) {
        self.elements[row * self.columns + column] = word.field(index as u32 * self.ty.bits, self.ty.bits);
    }

    pub fn from_registers(ty: Type, (rows, columns): (usize, usize), registers: &[Value], layout: Layout<'_>) -> Self {
        let mut matrix = Self::zeros(ty, rows, columns);
        let count = per_register(ty);
        for (number, register) in registers.iter().enumerate() {
            for lane in 0..LANES {
                for index in 0..count {
                    matrix.set(layout(lane, number * count + index), register.word(lane), index);
                }
            }
        }
        matrix
    }

    pub fn to_registers(&self, registers: usize, layout: Layout<'_>, source: Source) -> Vec<Value> {
        let mut values = vec![Value::default(); registers];
        let count = per_register(self.ty);
        for (number, value) in values.iter_mut().enumerate() {
            for lane in 0..LANES {
                let mut word = Word::default();
                for index in 0..count {
                    let (row, column) = layout(lane, number * count + index);
                    word = word.with(self.elements[row * self.columns + column], index as u32 * self.ty.bits);
                }
                value.set(lane, word, source);
            }
        }
        values
    }

    /// The rows in a range.
    pub fn band(&self, rows: std::ops::Range<usize>) -> Self {
        Self { elements: self.elements[rows.start * self.columns..rows.end * self.columns].into(), ..*self }
    }

    /// Brings 4-bit floats that have a byte each down from its middle.
    pub fn without_padding(mut self) -> Self {
        if self.ty == Type::new(Kind::Tiny(Finite::E2M1), 8) {
            for element in &mut self.elements {
                *element = element.field(PADDING_BELOW, 4);
            }
        }
        self
    }

    pub fn numbers(&self) -> Vec<Number> {
        let number = |element: &Word| match self.ty.kind {
            Kind::Float(format) => Number::new(format.decode(element.bits), format.least_exponent()),
            Kind::Tf32 => Number::new(Format::F32.decode(element.bits & !TF32_UNUSED), Format::F32.least_exponent()),
            Kind::Tiny(format) if self.ty.bits == 4 => Number::exact(format.decode(element.bits)),
            Kind::Tiny(format) => Number::new(format.decode(element.bits), format.least_exponent()),
            Kind::Exponent => Number::new(scale_of(element.bits as u8), -127),
            _ => Number::exact(self.ty.integer(element.bits) as f64),
        };
        self.elements.iter().map(number).collect()
    }

    pub fn unwritten_rows(&self) -> Vec<bool> {
        self.elements.chunks(self.columns).map(|row| row.iter().any(|element| element.unwritten != 0)).collect()
    }
}
