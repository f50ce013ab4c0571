//! `cp.async.bulk` and `cp.reduce.async.bulk`: copies that one thread starts for a whole range or tile.

use super::atomic::Combine;
use super::tensor;
use crate::engine::{Access, Atomic, Context, Direction, Signal, Source, rank_of, workgroup_address};
use crate::lanes::{self, Mask};
use crate::memory::window;
use crate::ptx::decoder::Decoder;
use crate::ptx::registers::{Address, Input, LANES};
use crate::ptx::types::{Space, Type};
use crate::ptx::warp::Warp;
use crate::races::{Channel, Scope};
use crate::unwritten::Word;
use crate::{Fault, Result};

/// No block has more workgroup memory than this.
const MAX_SIZE: u64 = 256 << 10;

/// One element on its way.
#[derive(Clone, Copy)]
pub(super) struct Piece {
    pub to: u64,
    pub word: Word,
}

/// How a copy is waited for.
#[derive(Clone, Copy)]
pub(super) enum Completion {
    Group,
    /// By the address of an mbarrier.
    Barrier(u64),
}

impl Completion {
    /// The channel of the copy's reads.
    pub fn reads(self, context: &mut Context<'_>, lane: usize) -> Result<Channel> {
        match self {
            Self::Group => Ok(Channel::BULK_READS),
            Self::Barrier(address) => context.phase_channel(lane, address),
        }
    }
}

/// Writes `pieces`, or combines them with what is there, and tells their barrier.
pub(super) fn deliver(
    context: &mut Context<'_>,
    lane: usize,
    pieces: &[Piece],
    element: Type,
    combine: Option<Combine>,
    completion: Completion,
) -> Result<()> {
    let size = element.size();
    let source = Source::Memory(context.instruction);
    let channel =
        if let Completion::Group = completion { Channel::BULK_WRITES } else { completion.reads(context, lane)? };
    if let Some(combine) = combine {
        let atomic = Atomic {
            size,
            scope: Scope::Device,
            acquires: false,
            releases: false,
            writes: true,
            is_update: true,
            may_be_widened: false,
        };
        for piece in pieces {
            let update = |_, old: [Word; 2]| {
                [combine.apply_to_words(element, window::is_global(piece.to), old[0], piece.word), old[1]]
            };
            context.atomically(atomic, 1 << lane, &[piece.to; LANES], Some(source), update)?;
        }
    } else {
        context
            .store(Access::of(size).on(channel).storing_from(source), pieces.iter().map(|it| (lane, it.to, it.word)))?;
    }
    if let Completion::Barrier(address) = completion {
        let mut signal = Signal {
            bytes: -((pieces.len() * size) as i64),
            released: context.issued(channel, 1 << lane),
            ..Signal::default()
        };
        signal.released.learn(&context.released_by(1 << lane, false));
        context.signal(lane, address, &signal)?;
    }
    Ok(())
}

/// Counts the traffic of a bulk copy, which meets no bank conflicts.
pub(super) fn count(
    context: &mut Context<'_>,
    direction: Direction,
    size: usize,
    addresses: impl Iterator<Item = u64>,
) {
    context.count_traffic(
        direction,
        size as u64,
        addresses.enumerate().map(|(index, address)| (index * LANES, address)),
    );
}

/// The operands that say where a copy goes besides its address: its barrier, and the blocks that get it.
#[derive(Clone, Copy)]
pub(super) struct Delivery {
    barrier: Option<Address>,
    blocks: Option<Input>,
    /// Whether a pair of blocks shares one barrier, which the even or the odd one has.
    is_for_pairs: bool,
    pub combine: Option<Combine>,
}

impl Delivery {
    /// `position` is that of the barrier's operand, if there is one.
    pub fn read(decoder: &mut Decoder<'_, '_, '_>, position: usize) -> Result<Self> {
        decoder.ignore(&["bulk_group", "noftz", "reduce"]);
        let barrier = decoder
            .has("mbarrier::complete_tx::bytes")
            .then(|| decoder.address(position, Space::Shared))
            .transpose()?;
        let blocks = decoder.has("multicast::cluster").then(|| decoder.input(position + 1, Type::U32)).transpose()?;
        let is_for_pairs = decoder.one_of(&["cta_group::1", "cta_group::2"]) == Some("cta_group::2");
        Ok(Self { barrier, blocks, is_for_pairs, combine: decoder.take(Combine::named) })
    }

    /// How `lane`'s copy completes. With several blocks, that is for the first of them.
    pub fn completion(&self, warp: &Warp<'_>, context: &Context<'_>, lane: usize) -> Result<Completion> {
        let Some(barrier) = self.barrier else { return Ok(Completion::Group) };
        let address = warp.addresses(context, barrier, 1 << lane)?[lane];
        Ok(match self.blocks(warp, context, lane)? {
            None | Some(0) => Completion::Barrier(address),
            Some(blocks) => self.completion_in(lanes::first(blocks) as u64, address),
        })
    }

    /// How the copy to the block `rank`, one of several, completes.
    fn completion_in(&self, rank: u64, barrier: u64) -> Completion {
        let rank = if self.is_for_pairs { rank & !1 | rank_of(barrier) as u64 & 1 } else { rank };
        Completion::Barrier(workgroup_address(barrier, rank))
    }

    fn blocks(&self, warp: &Warp<'_>, context: &Context<'_>, lane: usize) -> Result<Option<Mask>> {
        self.blocks.map(|blocks| Ok(warp.control(context, blocks, 1 << lane)?[lane] & 0xffff)).transpose()
    }

    pub fn send(
        &self,
        warp: &Warp<'_>,
        context: &mut Context<'_>,
        lane: usize,
        pieces: &[Piece],
        element: Type,
    ) -> Result<()> {
        let completion = self.completion(warp, context, lane)?;
        count(context, Direction::Write, element.size(), pieces.iter().map(|piece| piece.to));
        let (Some(blocks), Completion::Barrier(barrier)) = (self.blocks(warp, context, lane)?, completion) else {
            return deliver(context, lane, pieces, element, self.combine, completion);
        };
        for rank in lanes::each(blocks).map(|rank| rank as u64) {
            let moved =
                Vec::from_iter(pieces.iter().map(|piece| Piece { to: workgroup_address(piece.to, rank), ..*piece }));
            deliver(context, lane, &moved, element, self.combine, self.completion_in(rank, barrier))?;
        }
        Ok(())
    }
}

pub(super) fn decode(decoder: &mut Decoder<'_, '_, '_>) -> Result<()> {
    decoder.ignore(&["async"]);
    decoder.ignore_cache_hints();
    match decoder.one_of(&["prefetch", "commit_group", "wait_group", "tensor"]) {
        Some("prefetch") => decoder.ignore_the_rest(),
        Some("commit_group") => decoder.step(|warp, context, lanes| {
            warp.pending.bulk_reads.commit(context, Channel::BULK_READS, lanes);
            warp.pending.bulk_writes.commit(context, Channel::BULK_WRITES, lanes);
            Ok(())
        }),
        Some("wait_group") => {
            let left = decoder.immediate(0)?;
            let only_reads = decoder.has("read");
            decoder.step(move |warp, context, lanes| {
                warp.pending.bulk_reads.wait(context, lanes, left);
                if !only_reads {
                    warp.pending.bulk_writes.wait(context, lanes, left);
                }
                Ok(())
            });
        }
        Some(_) => tensor::decode_copy(decoder)?,
        None => copy_range(decoder)?,
    }
    Ok(())
}

fn copy_range(decoder: &mut Decoder<'_, '_, '_>) -> Result<()> {
    let [to, from] = [decoder.space(), decoder.space()];
    let delivery = Delivery::read(decoder, 3)?;
    let to = decoder.address(0, to)?;
    let from = decoder.address(1, from)?;
    let size = decoder.input(2, Type::U32)?;
    let element = if delivery.combine.is_some() { decoder.ty()? } else { Type::U64 };
    decoder.require((16..=64).contains(&element.width()))?;
    decoder.step(move |warp, context, lanes| {
        let targets = warp.addresses(context, to, lanes)?;
        let sources = warp.addresses(context, from, lanes)?;
        let sizes = warp.control(context, size, lanes)?;
        for lane in lanes::each(lanes) {
            context.require_alignment(lane, targets[lane], 16)?;
            context.require_alignment(lane, sources[lane], 16)?;
            if sizes[lane] % 16 != 0 || sizes[lane] > MAX_SIZE {
                let why =
                    format!("a bulk copy takes a multiple of 16 bytes that fits workgroup memory, not {}", sizes[lane]);
                return Err(context.fault(Fault::Misuse, lane, why));
            }
            let offsets = (0..sizes[lane]).step_by(element.size());
            let addresses = offsets.clone().map(|offset| sources[lane].wrapping_add(offset));
            let channel = delivery.completion(warp, context, lane)?.reads(context, lane)?;
            let words =
                context.gather(Access::of(element.size()).on(channel), addresses.clone().map(|it| (lane, it)))?;
            count(context, Direction::Read, element.size(), addresses);
            let pieces = Vec::from_iter(
                offsets.zip(words).map(|(offset, word)| Piece { to: targets[lane].wrapping_add(offset), word }),
            );
            delivery.send(warp, context, lane, &pieces, element)?;
        }
        Ok(())
    });
    Ok(())
}
