//! The matrix instructions, and the arithmetic that they share. Sums are made in double precision and rounded once,
//! since the manual leaves their order and rounding open.

pub(super) mod mma;
pub(super) mod movement;
pub(super) mod wgmma;
pub(super) mod wmma;

use super::convert::TF32_UNUSED;
use super::float::{Finish, rounding};
use crate::engine::{Context, Source};
use crate::float::{Format, NEAREST, Round};
use crate::lanes::{self, Mask, low_bits};
use crate::ptx::decoder::Decoder;
use crate::ptx::registers::{ALL, LANES, Value};
use crate::ptx::types::{Kind, Type};
use crate::ptx::warp::Warp;
use crate::unwritten::Word;
use crate::{Fault, Result};

/// A is `m` by `k`, B is `k` by `n`, and C and D are `m` by `n`.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Shape {
    m: usize,
    n: usize,
    k: usize,
}

impl Shape {
    fn read(decoder: &mut Decoder<'_, '_, '_>) -> Result<Self> {
        let parse = |name: &str| {
            let (m, rest) = name.strip_prefix('m')?.split_once('n')?;
            let (n, k) = rest.split_once('k')?;
            let size = |digits: &str| {
                digits.parse().ok().filter(|size: &usize| (4..=512).contains(size) && size.is_multiple_of(4))
            };
            Some(Self { m: size(m)?, n: size(n)?, k: size(k)? })
        };
        decoder.take(parse).ok_or_else(|| decoder.not_modelled())
    }
}

/// The elements of `ty` in one register.
fn per_register(ty: Type) -> usize {
    (32 / ty.bits).max(1) as usize
}

/// A matrix of elements' bits. B is kept with a row for each of its columns, so that both factors run along `k`.
struct Matrix {
    ty: Type,
    columns: usize,
    elements: Vec<Word>,
}

/// The row and the column of a lane's element, given the lane and the element's number there.
type Layout<'a> = &'a dyn Fn(usize, usize) -> (usize, usize);

impl Matrix {
    fn zeros(ty: Type, rows: usize, columns: usize) -> Self {
        Self { ty, columns, elements: vec![Word::default(); rows * columns] }
    }

    fn rows(&self) -> usize {
        self.elements.len() / self.columns
    }

    /// Sets an element to the one numbered `index` in `word`.
    fn set(&mut self, (row, column): (usize, usize), word: Word, index: usize) {
        let field = |bits: u64| bits >> (index as u32 * self.ty.bits) & low_bits(self.ty.bits);
        self.elements[row * self.columns + column] = Word { bits: field(word.bits), unwritten: field(word.unwritten) };
    }

    fn from_registers(ty: Type, (rows, columns): (usize, usize), registers: &[Value], layout: Layout<'_>) -> Self {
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

    fn to_registers(&self, registers: usize, layout: Layout<'_>, source: Source) -> Vec<Value> {
        let mut values = vec![Value::default(); registers];
        let count = per_register(self.ty);
        for (number, value) in values.iter_mut().enumerate() {
            for lane in 0..LANES {
                let mut word = Word::default();
                for index in 0..count {
                    let (row, column) = layout(lane, number * count + index);
                    let element = self.elements[row * self.columns + column];
                    let shift = index as u32 * self.ty.bits;
                    word = Word {
                        bits: word.bits | element.bits << shift,
                        unwritten: word.unwritten | element.unwritten << shift,
                    };
                }
                value.set(lane, word, source);
            }
        }
        values
    }

    fn numbers(&self) -> Vec<f64> {
        let number = |element: &Word| match self.ty.kind {
            Kind::Float(format) => format.decode(element.bits),
            Kind::Tf32 => Format::F32.decode(element.bits & !TF32_UNUSED),
            _ => self.ty.integer(element.bits) as f64,
        };
        self.elements.iter().map(number).collect()
    }

    fn unwritten_rows(&self) -> Vec<bool> {
        self.elements.chunks(self.columns).map(|row| row.iter().any(|element| element.unwritten != 0)).collect()
    }
}

/// How `D = A * B + C` is computed.
#[derive(Clone, Copy)]
struct Product {
    result: Type,
    /// For doubles.
    round: Round,
    saturates: bool,
    /// For single bits: whether to count those that differ, and not those that are both set.
    counts_differences: bool,
    /// 1 or -1, for `A * B`.
    sign: f64,
}

impl Product {
    fn read(decoder: &mut Decoder<'_, '_, '_>, result: Type) -> Result<Self> {
        decoder
            .require(matches!(result.kind, Kind::Float(_) | Kind::Signed) && result.bits >= 16 && !result.is_pair)?;
        decoder.ignore(&["popc", "and"]);
        let round = decoder.take(rounding).unwrap_or(NEAREST);
        Ok(Self {
            result,
            round,
            saturates: decoder.has("satfinite"),
            counts_differences: decoder.has("xor"),
            sign: 1.0,
        })
    }

    fn compute(&self, a: &Matrix, b: &Matrix, c: &Matrix) -> Matrix {
        let lefts = a.numbers();
        let rights = b.numbers();
        let addends = c.numbers();
        let bad_rows = a.unwritten_rows();
        let bad_columns = b.unwritten_rows();
        let mut d = Matrix::zeros(self.result, c.rows(), c.columns);
        for (row, left) in lefts.chunks(a.columns).enumerate() {
            for (column, right) in rights.chunks(b.columns).enumerate() {
                let at = row * c.columns + column;
                let is_unwritten = bad_rows[row] || bad_columns[column] || c.elements[at].unwritten != 0;
                let word = Word {
                    bits: self.element(left, right, addends[at]),
                    unwritten: if is_unwritten { u64::MAX } else { 0 },
                };
                d.set((row, column), word, 0);
            }
        }
        d
    }

    fn element(&self, left: &[f64], right: &[f64], addend: f64) -> u64 {
        let pairs = left.iter().zip(right);
        if self.result.format() == Some(Format::F64) {
            return pairs
                .fold(addend.to_bits(), |sum, (a, b)| Format::F64.fused(a.to_bits(), b.to_bits(), sum, self.round));
        }
        let term = |(a, b): (&f64, &f64)| if self.counts_differences { (a - b).abs() } else { a * b };
        let sum = addend + self.sign * pairs.map(term).sum::<f64>();
        match self.result.format() {
            Some(format) => Finish::PLAIN.apply(format, format.encode(sum, NEAREST)),
            None if self.saturates => self.result.saturate(sum as i128),
            None => sum as i64 as u64,
        }
    }
}

impl Decoder<'_, '_, '_> {
    /// Adds a step that needs all 32 lanes.
    fn whole_warp(&mut self, step: impl Fn(&mut Warp<'_>, &mut Context<'_>) -> Result<()> + Send + Sync + 'static) {
        self.ignore(&["sync", "aligned"]);
        self.is_aligned = true;
        self.step(move |warp, context, lanes: Mask| {
            if lanes != ALL {
                let why = format!(
                    "a matrix instruction needs all 32 threads of a warp, and only {} reach this one",
                    lanes.count_ones()
                );
                return Err(context.fault(Fault::Divergence, lanes::first(lanes), why));
            }
            step(warp, context)
        });
    }

    /// The type of a matrix's elements.
    fn element_type(&mut self) -> Result<Type> {
        let ty = self.ty()?;
        self.require(!ty.is_pair && ty.bits <= 64 && ty.kind != Kind::Predicate).map(|()| ty)
    }
}
