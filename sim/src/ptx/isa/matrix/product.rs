//! The arithmetic of `D = A * B + C`.

use gpu_opt_objects::nvidia::{Chip, MatrixSums};

use super::Matrix;
use crate::Result;
use crate::accumulation::{Accumulation, Number};
use crate::float::{Format, NEAREST, Round};
use crate::ptx::decoder::Decoder;
use crate::ptx::isa::float::{Finish, rounding};
use crate::ptx::types::{Kind, Type};
use crate::unwritten::Word;

/// A factor's numbers, row after row.
pub(super) struct Factor {
    numbers: Vec<Number>,
    columns: usize,
    has_unwritten: Vec<bool>,
}

impl Factor {
    pub fn of(matrix: &Matrix) -> Self {
        Self { numbers: matrix.numbers(), columns: matrix.columns, has_unwritten: matrix.unwritten_rows() }
    }

    /// Divides each row into as many runs as `scales` has columns, and multiplies each by its scale.
    pub fn scaled_by(mut self, scales: &Matrix) -> Self {
        for (run, mut scale) in self.numbers.chunks_mut(self.columns / scales.columns).zip(scales.numbers()) {
            // A scale has no sign.
            scale.value = scale.value.abs();
            for number in run {
                *number = number.times(scale);
            }
        }
        for (row, in_scales) in self.has_unwritten.iter_mut().zip(scales.unwritten_rows()) {
            *row |= in_scales;
        }
        self
    }
}

#[derive(Clone, Copy)]
pub(super) struct Product {
    pub result: Type,
    pub accumulation: Accumulation,
    /// For doubles.
    round: Round,
    pub saturates: bool,
    /// For single bits: whether to count those that differ, and not those that are both set.
    counts_differences: bool,
    /// Whether `A * B` is subtracted.
    pub is_negated: bool,
    /// What C is multiplied by.
    pub addend_scale: f64,
}

impl Product {
    /// A plain one, as `device` makes it of elements of the type `factor`.
    pub fn new(device: Chip, result: Type, factor: Type) -> Self {
        let accumulation = match factor.kind {
            Kind::Tiny(_) if factor.bits == 4 => Accumulation::AlignedInSixteens,
            Kind::Float(_) | Kind::Tf32 | Kind::Tiny(_) => {
                let MatrixSums { terms, fraction_bits } = device.matrix_sums(factor.bits);
                Accumulation::Aligned { terms, fraction_bits }
            }
            _ => Accumulation::Once,
        };
        Self {
            result,
            accumulation,
            round: NEAREST,
            saturates: false,
            counts_differences: false,
            is_negated: false,
            addend_scale: 1.0,
        }
    }

    pub fn read(decoder: &mut Decoder<'_, '_, '_>, result: Type, factor: Type) -> Result<Self> {
        decoder
            .require(matches!(result.kind, Kind::Float(_) | Kind::Signed) && result.bits >= 16 && !result.is_pair)?;
        decoder.ignore(&["popc", "and"]);
        Ok(Self {
            round: decoder.take(rounding).unwrap_or(NEAREST),
            saturates: decoder.has("satfinite"),
            counts_differences: decoder.has("xor"),
            ..Self::new(decoder.builder.linkage.device, result, factor)
        })
    }

    /// Allows for the zeros that a sparse A leaves out, which take no place in a block of terms.
    pub fn make_sparse(&mut self) {
        if let Accumulation::Aligned { terms, .. } = &mut self.accumulation {
            *terms *= 2;
        }
    }

    pub fn compute(&self, a: &Matrix, b: &Matrix, c: &Matrix) -> Matrix {
        self.multiply(Factor::of(a), &Factor::of(b), c)
    }

    pub fn multiply(&self, mut a: Factor, b: &Factor, c: &Matrix) -> Matrix {
        if self.is_negated {
            for number in &mut a.numbers {
                number.value = -number.value;
            }
        }
        let addends = c.numbers();
        let mut d = Matrix::zeros(self.result, c.rows(), c.columns);
        for (row, left) in a.numbers.chunks(a.columns).enumerate() {
            for (column, right) in b.numbers.chunks(b.columns).enumerate() {
                let at = row * c.columns + column;
                let is_unwritten = a.has_unwritten[row] || b.has_unwritten[column] || c.elements[at].unwritten != 0;
                let bits = self.element(left, right, addends[at].value * self.addend_scale);
                d.set((row, column), Word::computed(bits, is_unwritten), 0);
            }
        }
        d
    }

    fn element(&self, left: &[Number], right: &[Number], addend: f64) -> u64 {
        let pairs = left.iter().zip(right).map(|(a, b)| (a.value, b.value));
        match self.result.format() {
            Some(Format::F64) => {
                pairs.fold(addend.to_bits(), |sum, (a, b)| Format::F64.fused(a.to_bits(), b.to_bits(), sum, self.round))
            }
            Some(format) => {
                let sum = self.accumulation.apply(left, right, addend, format);
                Finish::PLAIN.apply(format, format.encode(sum, NEAREST))
            }
            None => {
                let term = |(a, b): (f64, f64)| if self.counts_differences { (a - b).abs() } else { a * b };
                let sum = addend + pairs.map(term).sum::<f64>();
                if self.saturates { self.result.saturate(sum as i128) } else { sum as i64 as u64 }
            }
        }
    }
}
