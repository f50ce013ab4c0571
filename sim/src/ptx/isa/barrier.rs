//! Barriers and fences.

use super::atomic::Ordering;
use crate::engine::{Arrival, Context, Passage, Ticket};
use crate::lanes::{self, Mask};
use crate::ptx::decoder::Decoder;
use crate::ptx::registers::{Input, LANES, Value};
use crate::ptx::types::Type;
use crate::ptx::warp::Warp;
use crate::{Fault, Result};

/// The barriers that a block has.
pub(super) const BARRIERS: u32 = 16;

pub(super) fn decode(decoder: &mut Decoder<'_, '_, '_>) -> Result<()> {
    if matches!(decoder.opcode(), "fence" | "membar") {
        return fence(decoder);
    }
    if decoder.has("warp") && decoder.has("sync") {
        let members = decoder.input(0, Type::U32)?;
        return decoder.meet(Some(members), Vec::new(), |_, context, lanes, _| {
            context.converge(lanes);
            Ok(Vec::new())
        });
    }
    let is_aligned = decoder.has("aligned") || decoder.opcode() == "bar";
    if decoder.has("cluster") {
        decoder.require_chip(90)?;
        return in_cluster(decoder, is_aligned);
    }
    decoder.ignore(&["cta"]);
    let waits = match decoder.one_of(&["sync", "arrive", "red"]).ok_or_else(|| decoder.not_modelled())? {
        "red" => return reduce(decoder),
        kind => kind == "sync",
    };
    let inputs =
        (0..decoder.operand_count().clamp(1, 2)).map(|index| decoder.input(index, Type::U32)).collect::<Result<_>>()?;
    as_warp(decoder, is_aligned, inputs, move |warp, context, lanes, inputs| {
        let ticket = arrive(context, lanes, inputs, 0)?;
        if waits {
            warp.block(context, ticket, Box::new(move |_, context, passage| context.pass(lanes, passage)));
        }
        Ok(())
    })
}

/// Has the whole warp do `act`. Unless the instruction is aligned, its lanes may come by different copies of it.
fn as_warp(
    decoder: &mut Decoder<'_, '_, '_>,
    is_aligned: bool,
    inputs: Vec<Input>,
    act: impl Fn(&mut Warp<'_>, &mut Context<'_>, Mask, &[Value]) -> Result<()> + Send + Sync + 'static,
) -> Result<()> {
    if !is_aligned {
        return decoder.meet(None, inputs, move |warp, context, lanes, inputs| {
            act(warp, context, lanes, inputs).map(|()| Vec::new())
        });
    }
    decoder.is_aligned = true;
    decoder.step(move |warp, context, lanes| {
        let inputs = warp.read_all(context, &inputs, lanes)?;
        act(warp, context, lanes, &inputs)
    });
    Ok(())
}

/// `operands` are the barrier's number, and perhaps a count of threads.
fn arrive(context: &mut Context<'_>, lanes: Mask, operands: &[Value], votes: Mask) -> Result<Ticket> {
    let leader = lanes::first(lanes);
    let mut numbers = Vec::new();
    for operand in operands {
        let values = operand.known(context, lanes, "used to control a barrier")?;
        if let Some(lane) = lanes::each(lanes).find(|&lane| values[lane] != values[leader]) {
            return Err(context.fault(
                Fault::Divergence,
                lane,
                "the threads of a warp name different barriers or counts",
            ));
        }
        numbers.push(values[leader] as u32);
    }
    let barrier = numbers[0];
    let threads = numbers.get(1).map(|&count| count as usize).filter(|&count| count != 0);
    if barrier >= BARRIERS || threads.is_some_and(|count| count % LANES != 0) {
        let why = format!(
            "a barrier's number must be below {BARRIERS}, and its count a multiple of {LANES}; this has {numbers:?}"
        );
        return Err(context.fault(Fault::Misuse, leader, why));
    }
    context.arrive(Arrival { barrier, expected: threads.map(|count| count / LANES), lanes, votes, only: None })
}

fn reduce(decoder: &mut Decoder<'_, '_, '_>) -> Result<()> {
    let tally: fn(&Passage) -> u64 =
        match decoder.one_of(&["popc", "and", "or"]).ok_or_else(|| decoder.not_modelled())? {
            "popc" => |passage| passage.votes.into(),
            "and" => |passage| (passage.votes == passage.threads).into(),
            _ => |passage| (passage.votes != 0).into(),
        };
    let _ = decoder.ty()?;
    let output = decoder.output(0)?;
    let last = decoder.operand_count().clamp(3, 4) - 1;
    let inputs = (1..=last).map(|index| decoder.input(index, if index == last { Type::PRED } else { Type::U32 }));
    let inputs = inputs.collect::<Result<_>>()?;
    as_warp(decoder, true, inputs, move |warp, context, lanes, inputs| {
        inputs[last - 1].known(context, lanes, "counted by a barrier")?;
        let ticket = arrive(context, lanes, &inputs[..last - 1], inputs[last - 1].truth(lanes))?;
        let resume = move |warp: &mut Warp<'_>, context: &mut Context<'_>, passage: &Passage| {
            context.pass(lanes, passage);
            warp.write(output, &Value::from_fn(|_| tally(passage)), lanes);
        };
        warp.block(context, ticket, Box::new(resume));
        Ok(())
    })
}

fn in_cluster(decoder: &mut Decoder<'_, '_, '_>, is_aligned: bool) -> Result<()> {
    let waits = decoder.one_of(&["arrive", "wait"]) == Some("wait");
    let releases = !decoder.has("relaxed");
    decoder.ignore(&["release", "acquire"]);
    as_warp(decoder, is_aligned, Vec::new(), move |warp, context, lanes, _| {
        match (warp.pending.cluster_arrival.take(), waits) {
            (None, false) => warp.pending.cluster_arrival = Some(context.arrive_in_cluster(lanes, releases)),
            (Some(ticket), true) => {
                warp.block(context, ticket, Box::new(move |_, context, passage| context.pass(lanes, passage)))
            }
            _ => {
                let why = "a thread must arrive at its cluster's barrier and wait for it by turns";
                return Err(context.fault(Fault::Misuse, lanes::first(lanes), why));
            }
        }
        Ok(())
    })
}

fn fence(decoder: &mut Decoder<'_, '_, '_>) -> Result<()> {
    if decoder.has("proxy") {
        // Of all the ways to reach memory, only the asynchronous one to workgroup memory is told apart.
        let is_modelled = decoder.one_of(&["async", "async::generic"]).is_some() && !decoder.has("global");
        decoder.ignore_the_rest();
        if is_modelled {
            decoder.step(|_, context, lanes| {
                context.fence_proxies(lanes);
                Ok(())
            });
        }
        return Ok(());
    }
    decoder.ignore(&["mbarrier_init", "sync_restrict::shared::cta", "sync_restrict::shared::cluster"]);
    let (scope, ordering) = Ordering::read(decoder);
    let Ordering { acquires, releases, .. } = ordering.unwrap_or(Ordering { scope, acquires: true, releases: true });
    decoder.step(move |_, context, lanes| {
        context.fence(lanes, scope, acquires, releases);
        Ok(())
    });
    Ok(())
}
