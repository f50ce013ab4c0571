//! `ldmatrix`, `stmatrix` and `movmatrix`, which move 8 by 8 matrices of 16-bit elements.

use super::Matrix;
use crate::Result;
use crate::engine::{Access, Context, Direction, Source};
use crate::ptx::decoder::Decoder;
use crate::ptx::registers::{ALL, Address, source_among};
use crate::ptx::types::{Kind, Type};
use crate::ptx::warp::Warp;
use crate::unwritten::Word;

const ELEMENT: Type = Type::new(Kind::Bits, 16);

/// The matrices lie one below another, and each has a register of its own.
fn layout(is_transposed: bool) -> impl Fn(usize, usize) -> (usize, usize) {
    move |lane, element| {
        let first_row = element / 2 * 8;
        let across = lane / 4;
        let along = 2 * (lane % 4) + element % 2;
        if is_transposed { (first_row + along, across) } else { (first_row + across, along) }
    }
}

/// The two halves of each row, whose address is given by the lane with its number.
fn halves(
    warp: &Warp<'_>,
    context: &mut Context<'_>,
    address: Address,
    rows: usize,
    direction: Direction,
) -> Result<Vec<(usize, u64)>> {
    let addresses = warp.addresses(context, address, crate::lanes::low_bits(rows as u32))?;
    (0..rows).try_for_each(|row| context.require_alignment(row, addresses[row], 16))?;
    context.count_traffic(direction, 16, (0..rows).map(|row| (row, addresses[row])));
    Ok((0..rows).flat_map(|row| [(row, addresses[row]), (row, addresses[row] + 8)]).collect())
}

pub(in crate::ptx::isa) fn decode(decoder: &mut Decoder<'_, '_, '_>) -> Result<()> {
    let is_modelled = decoder.has("m8n8") && decoder.has("b16");
    decoder.require(is_modelled)?;
    let layout = layout(decoder.has("trans"));
    let space = decoder.space();
    let count =
        decoder.take(|name| name.strip_prefix('x')?.parse().ok().filter(|it| matches!(it, 1 | 2 | 4))).unwrap_or(1);
    let rows = 8 * count;
    match decoder.opcode() {
        "ldmatrix" => {
            let outputs = decoder.output_vector(0, count)?;
            let address = decoder.address(1, space)?;
            decoder.whole_warp(move |warp, context| {
                let places = halves(warp, context, address, rows, Direction::Read)?;
                let mut matrix = Matrix::zeros(ELEMENT, rows, 8);
                // The warp makes these accesses as one.
                context.converge(ALL);
                for (half, word) in context.gather(Access::of(8), places.into_iter())?.into_iter().enumerate() {
                    for index in 0..4 {
                        matrix.set((half / 2, half % 2 * 4 + index), word, index);
                    }
                }
                context.converge(ALL);
                warp.write_all(
                    &outputs,
                    &matrix.to_registers(count, &layout, Source::Memory(context.instruction)),
                    ALL,
                );
                Ok(())
            });
        }
        "stmatrix" => {
            let address = decoder.address(0, space)?;
            let inputs = decoder.input_vector(1, Type::U32, count)?;
            decoder.whole_warp(move |warp, context| {
                let places = halves(warp, context, address, rows, Direction::Write)?;
                let values = warp.read_all(context, &inputs, ALL)?;
                let matrix = Matrix::from_registers(ELEMENT, (rows, 8), &values, &layout);
                let join = |high: Word, low: &Word| Word {
                    bits: high.bits << 16 | low.bits,
                    unwritten: high.unwritten << 16 | low.unwritten,
                };
                let words = matrix.elements.chunks(4).map(|four| four.iter().rev().fold(Word::default(), join));
                let access = Access::of(8).storing_from(source_among(&values).unwrap_or_default());
                context.converge(ALL);
                context.store(
                    access,
                    places.into_iter().zip(words).map(|((lane, address), word)| (lane, address, word)),
                )?;
                context.converge(ALL);
                Ok(())
            });
        }
        _ => {
            let (output, [input]) = decoder.usual_operands([Type::U32])?;
            decoder.whole_warp(move |warp, context| {
                let values = [warp.read(context, input, ALL)?];
                let matrix = Matrix::from_registers(ELEMENT, (8, 8), &values, &self::layout(false));
                warp.write_all(
                    &[output],
                    &matrix.to_registers(1, &layout, source_among(&values).unwrap_or_default()),
                    ALL,
                );
                Ok(())
            });
        }
    }
    Ok(())
}
