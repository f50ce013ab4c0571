//! `tcgen05.cp`, which copies rows from workgroup memory to the lanes of tensor memory.

use super::cells::{CellOperand, Group, Rectangle, descriptor};
use crate::Result;
use crate::finite::Finite;
use crate::lanes;
use crate::memory::TENSOR_LANES;
use crate::ptx::decoder::Decoder;
use crate::ptx::isa::matrix::descriptor::Selection;
use crate::ptx::isa::matrix::elements::PADDING_BELOW;
use crate::ptx::isa::matrix::movement::packed_bits_of;
use crate::ptx::types::{Kind, Type};
use crate::unwritten::Word;

pub(super) fn decode(decoder: &mut Decoder<'_, '_, '_>) -> Result<()> {
    let group = Group::read(decoder)?;
    let shape = decoder.one_of(&["128x256b", "128x128b", "64x128b", "32x128b"]);
    let multicast = decoder.one_of(&["warpx2::02_13", "warpx2::01_23", "warpx4"]);
    // The last says which row each lane gets.
    let (rows, bytes, row_of): (usize, usize, fn(usize) -> usize) = match (shape, multicast) {
        (Some("128x256b"), None) => (128, 32, |lane| lane),
        (Some("128x128b"), None) => (128, 16, |lane| lane),
        (Some("64x128b"), Some("warpx2::02_13")) => (64, 16, |lane| lane % 64),
        (Some("64x128b"), Some("warpx2::01_23")) => (64, 16, |lane| lane / 64 * 32 + lane % 32),
        (Some("32x128b"), Some("warpx4")) => (32, 16, |lane| lane % 32),
        _ => return Err(decoder.not_modelled()),
    };
    let (kind, padding) = match packed_bits_of(decoder) {
        Some(4) => (Kind::Tiny(Finite::E2M1), PADDING_BELOW),
        Some(_) => (Kind::Tiny(Finite::E3M2), 0),
        None => (Kind::Bits, 0),
    };
    let corner = CellOperand::read(decoder, 0)?;
    let source = decoder.input(1, Type::U64)?;
    decoder.step(move |warp, context, lanes| {
        for issuer in lanes::each(lanes) {
            let corner = corner.evaluate(warp, context, issuer)?;
            let source = descriptor(warp, context, source, issuer)?;
            for rank in group.ranks(warp, context, issuer)? {
                let selection =
                    Selection { ty: Type::new(kind, 8), rows: 0..rows, columns: bytes, is_transposed: false };
                let matrix = source.load(context, issuer, rank, selection)?;
                let cell = |lane: usize, column: usize| {
                    let four = &matrix.elements[row_of(lane) * bytes + 4 * column..][..4];
                    Some((0..).zip(four).fold(Word::default(), |all, (at, &byte)| all.with(byte, 8 * at + padding)))
                };
                Rectangle { issuer, rank, corner, lanes: TENSOR_LANES as usize, columns: bytes / 4 }
                    .store(context, cell)?;
            }
        }
        Ok(())
    });
    Ok(())
}
