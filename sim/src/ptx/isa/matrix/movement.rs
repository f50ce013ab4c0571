//! `ldmatrix`, `stmatrix` and `movmatrix`, which move small matrices whose rows have 16 bytes.

use super::Matrix;
use super::descriptor::element_of;
use crate::Result;
use crate::engine::{Access, Context, Direction, Source};
use crate::ptx::decoder::Decoder;
use crate::ptx::registers::{ALL, Address, source_among};
use crate::ptx::types::{Kind, Type};
use crate::ptx::warp::Warp;
use crate::unwritten::Word;

const HALF: Type = Type::new(Kind::Bits, 16);
const BYTE: Type = Type::new(Kind::Bits, 8);

/// The row and the column of a lane's element. The matrices lie one below another.
type Layout = fn(usize, usize) -> (usize, usize);

const HALVES: Layout = |lane, element| (element / 2 * 8 + lane / 4, 2 * (lane % 4) + element % 2);
const TRANSPOSED_HALVES: Layout = |lane, element| (element / 2 * 8 + 2 * (lane % 4) + element % 2, lane / 4);
const BYTES: Layout = |lane, element| (element / 4 * 8 + lane / 4, 4 * (lane % 4) + element % 4);
const TRANSPOSED_16_BY_16: Layout =
    |lane, element| (element / 8 * 16 + 4 * (lane % 4) + element % 4, lane / 4 + element / 4 % 2 * 8);
const TRANSPOSED_16_BY_8: Layout =
    |lane, element| (element / 4 * 8 + 2 * (lane % 4) + element % 2, lane / 4 + element / 2 % 2 * 8);

#[derive(Clone, Copy)]
struct Movement {
    element: Type,
    /// The bits that an element takes in memory, where a row's are packed at its start.
    packed_bits: u32,
    layout: Layout,
    /// Each holds eight rows.
    registers: usize,
}

impl Movement {
    fn read(decoder: &mut Decoder<'_, '_, '_>) -> Result<Self> {
        let shape = decoder.one_of(&["m8n8", "m8n16", "m16n16", "m16n8"]);
        let (element, layout, registers_in_each) = match (decoder.opcode(), shape, decoder.has("trans")) {
            (_, Some("m8n8"), false) => (HALF, HALVES, 1),
            (_, Some("m8n8"), true) => (HALF, TRANSPOSED_HALVES, 1),
            ("ldmatrix", Some("m8n16"), false) => (BYTE, BYTES, 1),
            ("ldmatrix", Some("m16n16"), true) => (BYTE, TRANSPOSED_16_BY_16, 2),
            ("stmatrix", Some("m16n8"), true) => (BYTE, TRANSPOSED_16_BY_8, 1),
            _ => return Err(decoder.not_modelled()),
        };
        let mut packed_bits = element.bits;
        if element == BYTE {
            decoder.require_chip(100)?;
            packed_bits = packed_bits_of(decoder).unwrap_or(8);
        }
        decoder.ignore(if element == BYTE { &["b8"] } else { &["b16"] });
        let count = decoder.take(|name| name.strip_prefix('x')?.parse().ok().filter(|it| matches!(it, 1 | 2 | 4)));
        let registers = count.unwrap_or(1) * registers_in_each;
        decoder.require(registers <= 4)?;
        Ok(Self { element, packed_bits, layout, registers })
    }

    fn size(&self) -> (usize, usize) {
        (8 * self.registers, 128 / self.element.bits as usize)
    }

    /// The two halves of each row, whose address is given by the lane with its number.
    fn halves(
        &self,
        warp: &Warp<'_>,
        context: &mut Context<'_>,
        address: Address,
        direction: Direction,
    ) -> Result<Vec<(usize, u64)>> {
        let (rows, _) = self.size();
        let addresses = warp.addresses(context, address, crate::lanes::low_bits(rows as u32))?;
        (0..rows).try_for_each(|row| context.require_alignment(row, addresses[row], 16))?;
        context.count_traffic(direction, 16, (0..rows).map(|row| (row, addresses[row])));
        Ok((0..rows).flat_map(|row| [(row, addresses[row]), (row, addresses[row] + 8)]).collect())
    }
}

/// For an instruction that widens 16 packed elements to a byte each, the bits that they have.
pub(super) fn packed_bits_of(decoder: &mut Decoder<'_, '_, '_>) -> Option<u32> {
    let source = decoder.one_of(&["b4x16_p64", "b6x16_p32"])?;
    decoder.ignore(&["b8x16"]);
    Some(if source == "b4x16_p64" { 4 } else { 6 })
}

pub(in crate::ptx::isa) fn decode(decoder: &mut Decoder<'_, '_, '_>) -> Result<()> {
    let movement = Movement::read(decoder)?;
    let Movement { element, packed_bits, layout, registers } = movement;
    let (rows, columns) = movement.size();
    let space = decoder.space();
    match decoder.opcode() {
        "ldmatrix" => {
            let outputs = decoder.output_vector(0, registers)?;
            let address = decoder.address(1, space)?;
            decoder.whole_warp(move |warp, context| {
                let places = movement.halves(warp, context, address, Direction::Read)?;
                let mut matrix = Matrix::zeros(element, rows, columns);
                // The warp makes these accesses as one.
                context.converge(ALL);
                for (row, words) in context.gather(Access::of(8), places.into_iter())?.chunks(2).enumerate() {
                    for column in 0..columns {
                        matrix.set((row, column), element_of(words, column, packed_bits), 0);
                    }
                }
                context.converge(ALL);
                let values = matrix.to_registers(registers, &layout, Source::Memory(context.instruction));
                warp.write_all(&outputs, &values, ALL);
                Ok(())
            });
        }
        "stmatrix" => {
            let address = decoder.address(0, space)?;
            let inputs = decoder.input_vector(1, Type::U32, registers)?;
            decoder.whole_warp(move |warp, context| {
                let places = movement.halves(warp, context, address, Direction::Write)?;
                let values = warp.read_all(context, &inputs, ALL)?;
                let matrix = Matrix::from_registers(element, (rows, columns), &values, &layout);
                let join = |high: Word, low: &Word| low.with(high, element.bits);
                let words = matrix.elements.chunks(columns / 2).map(|it| it.iter().rev().fold(Word::default(), join));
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
            decoder.require(registers == 1)?;
            let (output, [input]) = decoder.usual_operands([Type::U32])?;
            decoder.whole_warp(move |warp, context| {
                let values = [warp.read(context, input, ALL)?];
                let matrix = Matrix::from_registers(HALF, (8, 8), &values, &HALVES);
                let source = source_among(&values).unwrap_or_default();
                warp.write_all(&[output], &matrix.to_registers(1, &layout, source), ALL);
                Ok(())
            });
        }
    }
    Ok(())
}
