//! `mbarrier`, and the single writes that complete on one.

use super::atomic::{Combine, Ordering};
use super::bulk::{Completion, Piece, deliver};
use super::memory::Transfer;
use crate::Result;
use crate::engine::{Direction, Signal};
use crate::lanes;
use crate::ptx::decoder::Decoder;
use crate::ptx::registers::{Input, Value};
use crate::ptx::types::{Space, Type};

const KINDS: &[&str] =
    &["init", "inval", "arrive", "arrive_drop", "expect_tx", "complete_tx", "test_wait", "try_wait", "pending_count"];

pub(super) fn decode(decoder: &mut Decoder<'_, '_, '_>) -> Result<()> {
    let kind = decoder.one_of(KINDS).ok_or_else(|| decoder.not_modelled())?;
    let space = decoder.space();
    let _ = decoder.ty()?;
    let is_relaxed = Ordering::read(decoder).1.is_some_and(|it| !it.acquires && !it.releases);
    match kind {
        "init" | "inval" => {
            let address = decoder.address(0, space)?;
            let count = (kind == "init").then(|| decoder.input(1, Type::U32)).transpose()?;
            decoder.step(move |warp, context, lanes| {
                let addresses = warp.addresses(context, address, lanes)?;
                let counts = count.map(|count| warp.control(context, count, lanes)).transpose()?;
                lanes::each(lanes).try_for_each(|lane| {
                    context.initialize_phases(lane, addresses[lane], counts.map(|it| it[lane] as i64))
                })
            });
            Ok(())
        }
        "test_wait" | "try_wait" => test(decoder, space),
        // A state is the phase, with the pending arrivals above it.
        "pending_count" => decoder.row([Type::U64], |[state]| state >> 32),
        _ => signal(decoder, kind, space, is_relaxed),
    }
}

fn signal(decoder: &mut Decoder<'_, '_, '_>, kind: &str, space: Space, is_relaxed: bool) -> Result<()> {
    decoder.ignore(&["noComplete"]);
    let arrives = kind.starts_with("arrive");
    let drops = kind == "arrive_drop";
    let (output, position) = if arrives { (decoder.output(0)?, 1) } else { (None, 0) };
    let address = decoder.address(position, space)?;
    let amount = if decoder.operand_count() > position + 1 {
        decoder.input(position + 1, Type::U32)?
    } else {
        Input::Constant(1)
    };
    // What the amount is worth in bytes. If that is nothing, it counts arrivals.
    let bytes = if kind == "complete_tx" { -1 } else { i64::from(!arrives || decoder.has("expect_tx")) };
    decoder.step(move |warp, context, lanes| {
        let addresses = warp.addresses(context, address, lanes)?;
        let amounts = warp.control(context, amount, lanes)?;
        let mut states = Value::default();
        let mut signal = Signal { drops, ..Signal::default() };
        if arrives {
            signal.released = context.released_by(lanes, is_relaxed);
        }
        for lane in lanes::each(lanes) {
            let amount = i64::from(amounts[lane] as u32);
            signal.arrivals = if bytes == 0 { amount } else { arrives.into() };
            signal.bytes = bytes * amount;
            let (phase, pending) = context.signal(lane, addresses[lane], &signal)?;
            states.bits[lane] = (pending as u64) << 32 | u64::from(phase as u32);
        }
        warp.write(output, &states, lanes);
        Ok(())
    });
    Ok(())
}

fn test(decoder: &mut Decoder<'_, '_, '_>, space: Space) -> Result<()> {
    // A state's lowest bit is its parity.
    decoder.ignore(&["parity"]);
    let output = decoder.output(0)?;
    let address = decoder.address(1, space)?;
    let phase = decoder.input(2, Type::U64)?;
    decoder.step(move |warp, context, lanes| {
        let addresses = warp.addresses(context, address, lanes)?;
        let phases = warp.control(context, phase, lanes)?;
        let mut done = 0;
        for ((address, phase), alike) in lanes::group_by(lanes, |lane| (addresses[lane], phases[lane] & 1)) {
            if context.test_phase(alike, address, phase)? {
                done |= alike;
            }
        }
        warp.write(output, &Value::from_fn(|lane| done >> lane & 1), lanes);
        Ok(())
    });
    Ok(())
}

/// `st.async` and `red.async`.
pub(super) fn decode_signalling_write(decoder: &mut Decoder<'_, '_, '_>) -> Result<()> {
    let signals = decoder.has("mbarrier::complete_tx::bytes");
    decoder.require(signals)?;
    decoder.require_chip(90)?;
    let _ = Ordering::of_access(decoder);
    let combine = decoder.take(Combine::named);
    let transfer = Transfer::read(decoder, 0)?;
    let inputs = decoder.input_vector(1, transfer.element, transfer.count)?;
    let barrier =
        crate::ptx::registers::Address { window: transfer.address.window, ..decoder.address(2, Space::Generic)? };
    decoder.step(move |warp, context, lanes| {
        let addresses = transfer.start(warp, context, lanes, Direction::Write)?;
        let barriers = warp.addresses(context, barrier, lanes)?;
        let values = warp.read_all(context, &inputs, lanes)?;
        for lane in lanes::each(lanes) {
            let piece = |(index, value): (usize, &Value)| Piece {
                to: addresses[lane] + transfer.offset(index),
                word: value.word(lane),
            };
            let pieces = Vec::from_iter(values.iter().enumerate().map(piece));
            deliver(context, lane, &pieces, transfer.element, combine, Completion::Barrier(barriers[lane]))?;
        }
        Ok(())
    });
    Ok(())
}
