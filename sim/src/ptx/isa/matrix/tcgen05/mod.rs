//! The `tcgen05` instructions, which work on tensor memory: here its allocation, and their waits.
//!
//! Like every asynchronous operation, each is carried out at once, on a channel that shows a missing wait.

mod cells;
mod copy;
mod multiply;
mod problem;
mod transfer;

use crate::Result;
use crate::engine::{Access, Signal, workgroup_address};
use crate::lanes;
use crate::ptx::decoder::Decoder;
use crate::ptx::registers::{ALL, Address};
use crate::ptx::types::{Space, Type};
use crate::races::Channel;
use crate::stats::Class;
use crate::unwritten::Word;

type Operation = fn(&mut Decoder<'_, '_, '_>) -> Result<()>;

pub(in crate::ptx::isa) fn decode(decoder: &mut Decoder<'_, '_, '_>) -> Result<()> {
    decoder.require_ability(|chip| chip.has_tensor_memory(), "sm_100a, sm_110a or one of their families")?;
    let (class, operation): (Class, Operation) = match decoder.take(Some) {
        Some("alloc") => (Class::Memory, allocate),
        Some("dealloc") => (Class::Memory, free),
        Some("relinquish_alloc_permit") => (Class::Memory, give_up_allocating),
        Some("ld") => (Class::Memory, transfer::load),
        Some("st") => (Class::Memory, transfer::store),
        Some("cp") => (Class::Memory, copy::decode),
        Some("mma") => (Class::Matrix, multiply::decode),
        Some("commit") => (Class::Synchronization, commit),
        Some("wait::ld") => (Class::Synchronization, |decoder| wait(decoder, Channel::TENSOR_LOADS)),
        Some("wait::st") => (Class::Synchronization, |decoder| wait(decoder, Channel::TENSOR_STORES)),
        // These only keep the assembler from moving instructions.
        Some("fence::before_thread_sync" | "fence::after_thread_sync") => (Class::Synchronization, |_| Ok(())),
        _ => return Err(decoder.not_modelled()),
    };
    decoder.class = class;
    operation(decoder)
}

fn allocate(decoder: &mut Decoder<'_, '_, '_>) -> Result<()> {
    // Each of a pair of blocks makes its own allocation, and both get the same columns.
    cells::Group::read(decoder)?;
    decoder.ignore(&["b32"]);
    let space = decoder.space();
    let address = decoder.address(0, space)?;
    let columns = decoder.input(1, Type::U32)?;
    decoder.whole_warp(move |warp, context| {
        let columns = warp.uniform(context, columns, "numbers of columns")?;
        let address = warp.addresses(context, address, ALL)?[0];
        let first = context.allocate_columns(columns)?;
        context.converge(ALL);
        context.store(Access::of(4), [(0, address, Word::written(first))].into_iter())?;
        context.converge(ALL);
        Ok(())
    });
    Ok(())
}

fn free(decoder: &mut Decoder<'_, '_, '_>) -> Result<()> {
    cells::Group::read(decoder)?;
    decoder.ignore(&["b32"]);
    let first = decoder.input(0, Type::U32)?;
    let columns = decoder.input(1, Type::U32)?;
    decoder.whole_warp(move |warp, context| {
        let first = warp.uniform(context, first, "addresses")?;
        let columns = warp.uniform(context, columns, "numbers of columns")?;
        context.converge(ALL);
        context.free_columns(first, columns)
    });
    Ok(())
}

fn give_up_allocating(decoder: &mut Decoder<'_, '_, '_>) -> Result<()> {
    cells::Group::read(decoder)?;
    decoder.whole_warp(|_, context| {
        context.give_up_allocating_columns();
        Ok(())
    });
    Ok(())
}

fn wait(decoder: &mut Decoder<'_, '_, '_>, channel: Channel) -> Result<()> {
    decoder.whole_warp(move |_, context| {
        let issued = context.issued(channel, ALL);
        context.await_issued(ALL, &issued);
        Ok(())
    });
    Ok(())
}

/// Has a barrier count one arrival when the thread's products and copies so far are done.
fn commit(decoder: &mut Decoder<'_, '_, '_>) -> Result<()> {
    cells::Group::read(decoder)?;
    decoder.ignore(&["mbarrier::arrive::one", "shared::cluster", "b64"]);
    // Only the low half of the address counts, even if that is generic.
    let barrier = Address { ignores_rank: false, ..decoder.address(0, Space::Shared)? };
    let blocks = decoder.has("multicast::cluster").then(|| decoder.input(1, Type::U32)).transpose()?;
    decoder.step(move |warp, context, lanes| {
        let barriers = warp.addresses(context, barrier, lanes)?;
        let blocks = blocks.map(|blocks| warp.control(context, blocks, lanes)).transpose()?;
        for lane in lanes::each(lanes) {
            let released = context.issued(Channel::MATRIX, 1 << lane);
            let mut signal = Signal { arrivals: 1, released, ..Signal::default() };
            signal.released.learn(&context.released_by(1 << lane, false));
            let Some(blocks) = blocks else {
                context.signal(lane, barriers[lane], &signal)?;
                continue;
            };
            for rank in lanes::each(blocks[lane] & 0xffff) {
                context.signal(lane, workgroup_address(barriers[lane], rank as u64), &signal)?;
            }
        }
        Ok(())
    });
    Ok(())
}
