//! `wmma`. The manual leaves its layouts open, so each kind of fragment has an odd one of its own here, and code that
//! assumes one gives wrong numbers.

use super::{Matrix, Product, Shape, per_register};
use crate::engine::{Access, Context, Direction, Source};
use crate::float::Format;
use crate::ptx::decoder::Decoder;
use crate::ptx::registers::{ALL, Address, Input, LANES, Value, source_among};
use crate::ptx::types::Type;
use crate::ptx::warp::Warp;
use crate::{Fault, Result};

const HALF: Type = Type::float(Format::F16);
/// What each row or column in memory must start on, unless it is shorter.
const ALIGNMENT: u64 = 16;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    A,
    B,
    Sum,
}

#[derive(Clone, Copy)]
struct Fragment {
    ty: Type,
    /// As a [`Matrix`] has them.
    rows: usize,
    columns: usize,
    /// Whether memory has those columns, and not those rows, in a run.
    is_transposed: bool,
    registers: usize,
    /// An odd number, which sets the layout.
    stride: usize,
}

impl Fragment {
    fn new(decoder: &Decoder<'_, '_, '_>, role: Role, shape: Shape, ty: Type, by_rows: bool) -> Result<Self> {
        let (rows, columns) = match role {
            Role::A => (shape.m, shape.k),
            Role::B => (shape.n, shape.k),
            Role::Sum => (shape.m, shape.n),
        };
        // A factor of halves has eight registers whatever its shape, and so holds each element more than once.
        let is_padded = ty == HALF && role != Role::Sum;
        let registers = if is_padded { 8 } else { rows * columns / LANES / per_register(ty) };
        decoder.require(
            (rows * columns).is_power_of_two()
                && (1..=8).contains(&registers)
                && rows * columns <= LANES * registers * per_register(ty),
        )?;
        // Only a factor's layout depends on how it was stored.
        let stride = 37 + 2 * role as usize + 8 * usize::from(by_rows && role != Role::Sum) + 2 * ty.bits as usize;
        Ok(Self { ty, rows, columns, is_transposed: by_rows == (role == Role::B), registers, stride })
    }

    fn layout(self) -> impl Fn(usize, usize) -> (usize, usize) {
        move |lane, element| {
            let index = ((element * LANES + lane) * self.stride + 5) % (self.rows * self.columns);
            (index / self.columns, index % self.columns)
        }
    }

    fn matrix(self, registers: &[Value]) -> Matrix {
        Matrix::from_registers(self.ty, (self.rows, self.columns), registers, &self.layout())
    }
}

/// A fragment's place in memory.
#[derive(Clone, Copy)]
struct Storage {
    fragment: Fragment,
    address: Address,
    stride: Option<Input>,
}

impl Storage {
    /// The bytes of each access. One holds a single element, or a byte of narrower ones.
    fn unit(&self) -> usize {
        self.fragment.ty.size()
    }

    /// Each access's address, and the row and column of its first element.
    fn places(
        &self,
        warp: &Warp<'_>,
        context: &mut Context<'_>,
        direction: Direction,
    ) -> Result<Vec<(u64, (usize, usize))>> {
        let Fragment { ty, rows, columns, is_transposed, .. } = self.fragment;
        let (runs, length) = if is_transposed { (columns, rows) } else { (rows, columns) };
        let starts = warp.addresses(context, self.address, ALL)?;
        let strides = warp.control(context, self.stride.unwrap_or(Input::Constant(length as u64)), ALL)?;
        if let Some(lane) = (0..LANES).find(|&lane| (starts[lane], strides[lane]) != (starts[0], strides[0])) {
            return Err(context.fault(
                Fault::Divergence,
                lane,
                "the threads of a warp give `wmma` different addresses or strides",
            ));
        }
        let bytes = |elements: i64| elements * i64::from(ty.bits) / 8;
        let run_size = bytes(length as i64) as u64;
        let mut places = Vec::new();
        for run in 0..runs {
            let start = starts[0].wrapping_add_signed(run as i64 * bytes((strides[0] as i32).into()));
            context.require_alignment(0, start, ALIGNMENT.min(run_size.max(1)))?;
            for index in (0..length).step_by(self.unit() * 8 / ty.bits as usize) {
                places.push((
                    start.wrapping_add_signed(bytes(index as i64)),
                    if is_transposed { (index, run) } else { (run, index) },
                ));
            }
        }
        let chunk = ALIGNMENT.min(run_size.max(1));
        context.count_traffic(
            direction,
            chunk,
            places.iter().map(|place| place.0).filter(|at| at % chunk == 0).enumerate(),
        );
        Ok(places)
    }
}

pub(in crate::ptx::isa) fn decode(decoder: &mut Decoder<'_, '_, '_>) -> Result<()> {
    let shape = Shape::read(decoder)?;
    let operation = decoder.one_of(&["load", "store", "mma"]).ok_or_else(|| decoder.not_modelled())?;
    if operation == "mma" {
        return multiply(decoder, shape);
    }
    let role = match decoder.one_of(&["a", "b", "c", "d"]) {
        Some("a") => Role::A,
        Some("b") => Role::B,
        _ => Role::Sum,
    };
    let by_rows = is_by_rows(decoder)?;
    let space = decoder.space();
    let ty = decoder.element_type()?;
    let fragment = Fragment::new(decoder, role, shape, ty, by_rows)?;
    decoder.require(ty.bits >= 8 || !fragment.is_transposed && operation == "load")?;
    let stride = (decoder.operand_count() > 2).then(|| decoder.input(2, Type::U32)).transpose()?;
    let storage = Storage { fragment, address: decoder.address((operation == "load").into(), space)?, stride };
    if operation == "load" { load(decoder, storage) } else { store(decoder, storage) }
}

fn is_by_rows(decoder: &mut Decoder<'_, '_, '_>) -> Result<bool> {
    Ok(decoder.one_of(&["row", "col"]).ok_or_else(|| decoder.not_modelled())? == "row")
}

fn load(decoder: &mut Decoder<'_, '_, '_>, storage: Storage) -> Result<()> {
    let fragment = storage.fragment;
    let outputs = decoder.output_vector(0, storage.fragment.registers)?;
    decoder.whole_warp(move |warp, context| {
        let places = storage.places(warp, context, Direction::Read)?;
        let mut matrix = Matrix::zeros(fragment.ty, fragment.rows, fragment.columns);
        // The warp makes these accesses as one.
        context.converge(ALL);
        let words = context.gather(Access::of(storage.unit()), places.iter().map(|place| (0, place.0)))?;
        context.converge(ALL);
        for ((_, (row, column)), word) in places.into_iter().zip(words) {
            for index in 0..(8 / fragment.ty.bits).max(1) as usize {
                matrix.set((row, column + index), word, index);
            }
        }
        warp.write_all(
            &outputs,
            &matrix.to_registers(fragment.registers, &fragment.layout(), Source::Memory(context.instruction)),
            ALL,
        );
        Ok(())
    });
    Ok(())
}

fn store(decoder: &mut Decoder<'_, '_, '_>, storage: Storage) -> Result<()> {
    let inputs = decoder.input_vector(1, storage.fragment.ty, storage.fragment.registers)?;
    decoder.whole_warp(move |warp, context| {
        let places = storage.places(warp, context, Direction::Write)?;
        let values = warp.read_all(context, &inputs, ALL)?;
        let matrix = storage.fragment.matrix(&values);
        let access = Access::of(storage.unit());
        let stores = places
            .into_iter()
            .map(|(address, (row, column))| (0, address, matrix.elements[row * matrix.columns + column]));
        context.converge(ALL);
        context.store(access.storing_from(source_among(&values).unwrap_or_default()), stores)?;
        context.converge(ALL);
        Ok(())
    });
    Ok(())
}

fn multiply(decoder: &mut Decoder<'_, '_, '_>, shape: Shape) -> Result<()> {
    let a_by_rows = is_by_rows(decoder)?;
    let b_by_rows = is_by_rows(decoder)?;
    let d_type = decoder.element_type()?;
    let second = decoder.element_type()?;
    // With halves, only the two sums' types are named.
    let [a_type, b_type, c_type] = if decoder.first_type().is_some() {
        [second, decoder.element_type()?, decoder.element_type()?]
    } else {
        [HALF, HALF, second]
    };
    let product = Product::read(decoder, d_type, a_type)?;
    let result = Fragment::new(decoder, Role::Sum, shape, d_type, true)?;
    let mut operands = Vec::new();
    for (role, ty, by_rows) in [(Role::A, a_type, a_by_rows), (Role::B, b_type, b_by_rows), (Role::Sum, c_type, true)] {
        let fragment = Fragment::new(decoder, role, shape, ty, by_rows)?;
        operands.push((fragment, decoder.input_vector(operands.len() + 1, ty, fragment.registers)?));
    }
    let outputs = decoder.output_vector(0, result.registers)?;
    decoder.whole_warp(move |warp, context| {
        let mut matrices = Vec::new();
        let mut source = None;
        for (fragment, inputs) in &operands {
            let values = warp.read_all(context, inputs, ALL)?;
            source = source.or(source_among(&values));
            matrices.push(fragment.matrix(&values));
        }
        let sum = product.compute(&matrices[0], &matrices[1], &matrices[2]);
        warp.write_all(
            &outputs,
            &sum.to_registers(result.registers, &result.layout(), source.unwrap_or_default()),
            ALL,
        );
        Ok(())
    });
    Ok(())
}
