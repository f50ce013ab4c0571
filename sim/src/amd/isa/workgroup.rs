//! The instructions for workgroup memory, which AMD calls LDS.

use super::addresses::{Address, Space};
use super::atomic;
use super::memory::{Piece, Shape, Strength, Transfer};
use crate::amd::decoder::{Decoder, Step, step};
use crate::amd::registers::{Field, Span, Value};
use crate::amd::types::Type;
use crate::engine::{Direction, Source};
use crate::lanes::low_bits;
use crate::stats::Class;
use crate::unwritten::Word;

/// The one or two places that an instruction names. `pitch` is in elements, if there are two.
fn addresses(decoder: &mut Decoder<'_>, shape: Shape, pitch: Option<i64>) -> Option<Vec<Address>> {
    let address = Address::start(decoder, Space::Workgroup)?;
    let Some(pitch) = pitch else { return Some(vec![address]) };
    let at = |name| Address { offset: decoder.number(name).unwrap_or(0) * pitch * shape.size() as i64, ..address };
    Some(["offset0", "offset1"].map(at).into())
}

fn load(decoder: &mut Decoder<'_>, shape: Shape, pitch: Option<i64>) -> Option<Step> {
    let destination = decoder.vector()?;
    let strength = Strength::of_plain_load(decoder, shape);
    let transfer = |(number, address)| Transfer {
        address,
        shape,
        registers: destination.part(number * shape.count, shape.count),
        strength,
    };
    let transfers = Vec::from_iter(addresses(decoder, shape, pitch)?.into_iter().enumerate().map(transfer));
    step(move |wave, context| {
        // The destination may be the register that has the address.
        let first = transfers[0].start(wave, context, Direction::Read)?;
        let second = transfers.get(1).map(|transfer| transfer.start(wave, context, Direction::Read)).transpose()?;
        let receipt = transfers[0].address.issue(wave, context, &first, true);
        transfers[0].load(wave, context, &first, receipt)?;
        second.map_or(Ok(()), |targets| transfers[1].load(wave, context, &targets, receipt))
    })
}

fn store(decoder: &mut Decoder<'_>, shape: Shape, pitch: Option<i64>) -> Option<Step> {
    let mut transfers = Vec::new();
    for address in addresses(decoder, shape, pitch)? {
        transfers.push(Transfer { address, shape, registers: decoder.vector()?, strength: Strength::Plain });
    }
    step(move |wave, context| {
        for (number, transfer) in transfers.iter().enumerate() {
            let targets = transfer.start(wave, context, Direction::Write)?;
            if number == 0 {
                transfer.address.issue(wave, context, &targets, false);
            }
            transfer.store(wave, context, &targets)?;
        }
        Ok(())
    })
}

/// Each 16 lanes load a matrix of 16 columns row by row, 64 bits at a time, and each lane gets a column.
fn load_transposed(decoder: &mut Decoder<'_>, element: Type) -> Option<Step> {
    let (registers, shape): (Span, _) = (decoder.vector()?, Shape::parse(&["b64"])?);
    let transfer =
        Transfer { address: Address::start(decoder, Space::Workgroup)?, shape, registers, strength: Strength::Plain };
    let width = element.bits as usize;
    let count = 64 / element.bits as usize;
    step(move |wave, context| {
        let targets = transfer.start(wave, context, Direction::Read)?;
        let mut half = |index| transfer.fetch(context, &targets, Piece { shape, index, strength: Strength::Plain });
        let halves = [half(0)?, half(1)?];
        let mut columns = Value::default();
        for lane in 0..64 {
            let mut column = Word::default();
            let bit = lane % count * width;
            for row in 0..count {
                let word = halves[bit / 32].word(lane / 16 * 16 + (row * 16 + lane % 16) / count);
                let place = |bits: u64| (bits >> (bit % 32) & low_bits(element.bits)) << (row * width);
                column =
                    Word { bits: column.bits | place(word.bits), unwritten: column.unwritten | place(word.unwritten) };
            }
            columns.set(lane, column);
        }
        wave.source = Source::Memory(context.instruction);
        let receipt = transfer.address.issue(wave, context, &targets, true);
        wave.load_vector(context, (registers, Field::WHOLE), &columns, targets.lanes, receipt)
    })
}

pub(super) fn decode(decoder: &mut Decoder<'_>) -> Option<(Class, Step)> {
    let words = Vec::from_iter(decoder.mnemonic.split('_').skip(1));
    let (pitch, size) = match &words[..] {
        ["read", "b64", "tr", element] => {
            return Some((Class::Memory, load_transposed(decoder, Type::named(element)?)?));
        }
        ["read2st64" | "write2st64", size @ ..] | ["load" | "store", "2addr", "stride64", size @ ..] => {
            (Some(64), size)
        }
        ["read2" | "write2", size @ ..] | ["load" | "store", "2addr", size @ ..] => (Some(1), size),
        ["read" | "write" | "load" | "store", size @ ..] => (None, size),
        _ => return Some((Class::Atomic, atomic::decode(decoder, Space::Workgroup)?)),
    };
    let access = if words[0].starts_with(['r', 'l']) { load } else { store };
    Some((Class::Memory, access(decoder, Shape::parse(size)?, pitch)?))
}
