//! Instructions on several elements in one register: pairs, mixed precision, and dot products.

use super::assignment::{Assignment, Finish};
use super::narrow::value_of;
use super::rows;
use crate::amd::decoder::Decoder;
use crate::amd::operands::{Input, Output, Rest};
use crate::amd::operation::{Denormals, Operation};
use crate::amd::registers::Field;
use crate::amd::syntax::Operand;
use crate::amd::types::{F16, F32, Kind, Name, Type, U32};
use crate::float::{Format, NEAREST};
use crate::lanes::low_bits;
use crate::stats::Class;

pub(super) fn is_packed(name: &Name) -> bool {
    ["pk_", "dot", "fma_mix", "mad_mix"].iter().any(|start| name.stem.starts_with(start))
}

/// For the low and the high result: which element of each source is taken, and which are negated. Bit 0 is the first.
struct Selections {
    elements: [u32; 2],
    negations: [u32; 2],
}

impl Selections {
    /// `high` is the default of `op_sel_hi`.
    fn read(decoder: &mut Decoder<'_>, high: u32) -> Self {
        Self {
            elements: [decoder.switches("op_sel").unwrap_or(0), decoder.switches("op_sel_hi").unwrap_or(high)],
            negations: ["neg_lo", "neg_hi"].map(|name| decoder.switches(name).unwrap_or(0)),
        }
    }

    fn input(&self, half: usize, number: usize, operand: Operand, ty: Type) -> Input {
        let is_negated = operand.is_negated ^ (self.negations[half] >> number & 1 != 0);
        Input::new(Operand { is_negated, ..operand }, ty).element(self.elements[half] >> number & 1)
    }
}

/// The destination, and `count` sources, of which the destination may be the last.
fn operands(decoder: &mut Decoder<'_>, count: usize) -> Option<(Operand, Vec<Operand>)> {
    let destination = decoder.operand()?;
    Some((destination, (0..count).map(|_| decoder.operand().unwrap_or(destination)).collect()))
}

fn half_of(destination: Operand, ty: Type, half: u32) -> Output {
    Output {
        field: Field { shift: half * ty.bits, bits: ty.bits },
        rest: Rest::Kept,
        ..Output::new(destination.term, ty)
    }
}

pub(super) fn assignments(decoder: &mut Decoder<'_>, name: &Name) -> Option<(Class, Vec<Assignment>)> {
    let finish = Finish::read(decoder);
    match name.stem.strip_prefix("pk_") {
        Some(stem) => pair(decoder, &Name { stem: stem.into(), types: name.types.clone() }, finish),
        None if name.stem.starts_with("dot") => dot(decoder, name, finish),
        None => Some((Class::Float, vec![mixed(decoder, name, finish)?])),
    }
}

fn pair(decoder: &mut Decoder<'_>, name: &Name, finish: Finish) -> Option<(Class, Vec<Assignment>)> {
    let rows = [rows::vector_operation(name, decoder)?, rows::vector_operation(name, decoder)?];
    let class = rows[0].0;
    let is_move = name.stem == "mov";
    let count = if is_move { 2 } else { rows[0].1.sources.len() };
    let (destination, sources) = operands(decoder, count)?;
    let selections = Selections::read(decoder, !0);
    if rows[0].1.result.bits > 32 {
        return None;
    }
    let assign = |(half, (_, operation)): (usize, (Class, Operation))| {
        let inputs = match is_move {
            // Each half of the result has a source of its own.
            true => vec![selections.input(0, half, sources[half], U32)],
            false => (0..count).map(|n| selections.input(half, n, sources[n], operation.sources[n])).collect(),
        };
        Assignment { inputs, output: half_of(destination, operation.result, half as u32), operation, finish }
    };
    Some((class, rows.into_iter().enumerate().map(assign).collect()))
}

/// A fused multiply-add of singles, in which `op_sel_hi` makes a source a half.
fn mixed(decoder: &mut Decoder<'_>, name: &Name, finish: Finish) -> Option<Assignment> {
    let (destination, sources) = operands(decoder, 3)?;
    let selections = Selections::read(decoder, 0);
    let &[result] = &name.types[..] else { return None };
    let format = result.format()?;
    let is_fused = name.stem.starts_with("fma");
    let types = [0, 1, 2].map(|number| if selections.elements[1] >> number & 1 != 0 { F16 } else { F32 });
    let operation = Operation::new(result, types, move |operands, mode| {
        let widen = |n: usize| {
            if types[n] == F16 { Format::F32.encode(Format::F16.decode(operands[n]), NEAREST) } else { operands[n] }
        };
        let single = Format::F32;
        let [a, b, c] = [0, 1, 2].map(widen);
        let sum = match is_fused {
            true => single.fused(a, b, c, mode.round),
            false => single.add(single.flush(single.multiply(a, b, mode.round)), c, mode.round),
        };
        format.encode(single.decode(sum), mode.round)
    });
    let input =
        |n: usize| if types[n] == F16 { selections.input(0, n, sources[n], F16) } else { Input::new(sources[n], F32) };
    let output = half_of(destination, result, name.stem.ends_with("hi").into());
    Some(Assignment { operation, inputs: (0..3).map(input).collect(), output, finish })
}

fn dot(decoder: &mut Decoder<'_>, name: &Name, finish: Finish) -> Option<(Class, Vec<Assignment>)> {
    let sum = *name.types.first()?;
    let target = decoder.target;
    let mut factors = [*name.types.get(1)?, *name.types.last()?];
    let (destination, sources) = operands(decoder, 3)?;
    let mut selections = Selections::read(decoder, !0);
    let mut output = Output::new(destination.term, sum);
    let mut addend = Input::new(
        Operand { is_negated: sources[2].is_negated ^ (selections.negations[0] & 4 != 0), ..sources[2] },
        sum,
    );
    if sum.bits == 16 {
        // Here `op_sel` chooses only the halves of the addend and the result.
        let halves = std::mem::take(&mut selections.elements[0]);
        addend = addend.element(halves >> 2 & 1);
        output = half_of(destination, sum, halves >> 3 & 1);
    }
    let total = move |products: f64, addend: u64, saturates: bool| {
        let total = products + value_of(sum, target, addend);
        match sum.format() {
            Some(format) => format.encode(total, NEAREST),
            None if saturates => sum.saturate(total as i128),
            None => total as i64 as u64,
        }
    };
    let (operation, mut inputs) = if factors[0].bits == 16 {
        let ty = factors[0];
        let operation = Operation::new(sum, [ty, ty, ty, ty, sum], move |[a, b, c, d, addend], mode| {
            let [a, b, c, d] = [a, b, c, d].map(|bits| value_of(ty, target, bits));
            total(a * b + c * d, addend, mode.saturates)
        });
        (operation, Vec::from_iter((0..4).map(|n| selections.input(n / 2, n % 2, sources[n % 2], ty))))
    } else {
        for (number, factor) in factors.iter_mut().enumerate() {
            if decoder.mnemonic.contains("_iu") && selections.negations[0] >> number & 1 != 0 {
                factor.kind = Kind::Signed;
            }
        }
        let width = factors[0].bits;
        let operation = Operation::new(sum, [U32, U32, sum], move |[a, b, addend], mode| {
            let element = |ty, packed: u64, shift: u32| value_of(ty, target, packed >> shift & low_bits(width));
            let products =
                (0..32).step_by(width as usize).map(|at| element(factors[0], a, at) * element(factors[1], b, at));
            total(products.sum(), addend, mode.saturates)
        });
        (operation, vec![Input::new(sources[0], U32), Input::new(sources[1], U32)])
    };
    inputs.push(addend);
    let class = if sum.format().is_some() { Class::Float } else { Class::Integer };
    Some((class, vec![Assignment { operation: operation.with_denormals(Denormals::Kept), inputs, output, finish }]))
}
