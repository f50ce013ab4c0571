//! The scalar unit's loads.

use super::addresses::{ADDRESS_BITS, AS_AN_ADDRESS, Resource, Targets};
use super::caches::CachePolicy;
use super::memory::{Piece, Shape, Strength};
use crate::amd::decoder::{Decoder, Step, step};
use crate::amd::operands::Input;
use crate::amd::syntax::Term;
use crate::amd::types::{I32, U32};
use crate::amd::waits::Queue;
use crate::engine::{Direction, Source};
use crate::memory::window;
use crate::stats::Class;
use crate::unwritten::Word;

pub(super) fn decode(decoder: &mut Decoder<'_>) -> Option<(Class, Step)> {
    let (is_buffer, shape) = match Vec::from_iter(decoder.mnemonic.split('_'))[1..] {
        ["load", size] => (false, Shape::parse(&[size])?),
        ["buffer", "load", size] => (true, Shape::parse(&[size])?),
        _ => return None,
    };
    let destination = decoder.scalar()?;
    let base = decoder.scalar()?;
    let offset = decoder.term()?;
    let offset = Input::new(offset, if matches!(offset, Term::Scalar(_)) { U32 } else { I32 });
    let constant = decoder.number("offset").unwrap_or(0);
    let strength = Strength::of_plain_load(decoder, shape);
    CachePolicy::read(decoder);
    let load = step(move |wave, context| {
        let offset = (offset.ty.integer(offset.known(wave, context, AS_AN_ADDRESS)?) as i64 + constant) as u64;
        let (start, room) = if is_buffer {
            let resource = Resource::read(wave, context, base)?;
            (resource.base, (resource.records * resource.stride.max(1)).saturating_sub(offset))
        } else {
            (wave.known_scalar(context, base, AS_AN_ADDRESS)?, u64::MAX)
        };
        let lane = wave.first_lane();
        // It reads for all the active lanes, and two of them are enough to show a race between them.
        let last_lane = wave.exec().checked_ilog2().filter(|_| context.tells_lanes_apart());
        let readers = 1 << lane | last_lane.map_or(0, |last| 1 << last);
        let address = start.wrapping_add(offset) & ADDRESS_BITS;
        let size = shape.element_size();
        context.require_alignment(lane, address, size as u64)?;
        context.count_traffic(Direction::Read, shape.size() as u64, [(lane, address)].into_iter());
        let receipt = wave.waits.issue(context, Queue::Scalar);
        wave.source = Source::Memory(context.instruction);
        for index in 0..shape.count {
            let word = if room < (4 * index + size) as u64 {
                Word::default()
            } else if window::of(address) == window::ARGUMENTS {
                context.load_one(lane, address + 4 * index as u64, size)?
            } else {
                Piece { shape, index, strength }.load(context, &Targets::uniform(readers, address), true)?.word(lane)
            };
            wave.load_scalar(context, destination.part(index, 1), shape.extend(word), receipt)?;
        }
        Ok(())
    });
    Some((Class::Memory, load?))
}
