//! Shuffles, votes and reductions across a warp. They order no memory access.

use super::atomic::Combine;
use super::float::Extremum;
use crate::Result;
use crate::engine::{Context, Source};
use crate::lanes::{self, Mask};
use crate::ptx::decoder::Decoder;
use crate::ptx::instruction::{Action, Exchange};
use crate::ptx::registers::{Input, Value};
use crate::ptx::types::Type;
use crate::ptx::warp::Warp;
use crate::unwritten::Word;

impl Decoder<'_, '_, '_> {
    /// Makes this an instruction at which lanes wait for each other.
    pub fn meet(
        &mut self,
        members: Option<Input>,
        inputs: Vec<Input>,
        act: impl Fn(&mut Warp<'_>, &mut Context<'_>, Mask, &[Value]) -> Result<Vec<Value>> + Send + Sync + 'static,
    ) -> Result<()> {
        let outputs = if self.class == crate::stats::Class::Subgroup { self.output_pair()?.into() } else { Vec::new() };
        let exchange = Exchange { spelling: self.spelling(), members, inputs, outputs, act: Box::new(act) };
        self.action = Some(Action::Exchange(Box::new(exchange)));
        Ok(())
    }
}

pub(super) fn decode(decoder: &mut Decoder<'_, '_, '_>) -> Result<()> {
    if decoder.opcode() == "activemask" {
        let _ = decoder.ty()?;
        let output = decoder.output(0)?;
        decoder.step(move |warp, _, lanes| {
            warp.write(output, &Value::from_fn(|_| lanes), lanes);
            Ok(())
        });
        return Ok(());
    }
    let is_modern = decoder.has("sync");
    decoder.require(is_modern)?;
    let members = Some(decoder.input(decoder.operand_count().saturating_sub(1), Type::U32)?);
    if decoder.opcode() == "elect" {
        return decoder.meet(members, Vec::new(), |_, _, lanes, _| {
            let leader = lanes::first(lanes);
            Ok(vec![Value::from_fn(|_| leader as u64), Value::from_fn(|lane| (lane == leader).into())])
        });
    }
    let ty = decoder.ty()?;
    match decoder.opcode() {
        "shfl" => shuffle(decoder, members),
        "vote" => vote(decoder, members),
        "match" => {
            let mode = decoder.one_of(&["any", "all"]);
            let inputs = decoder.inputs::<1>(ty)?;
            let needs_all = mode.ok_or_else(|| decoder.not_modelled())? == "all";
            decoder.meet(members, inputs.into(), move |_, context, lanes, inputs| {
                let values = inputs[0].known(context, lanes, "compared across lanes")?.map(|value| ty.extend(value));
                let alike = |lane: usize| lanes::select(lanes, |other| values[other] == values[lane]);
                let masks = Value::from_fn(|lane| if needs_all && alike(lane) != lanes { 0 } else { alike(lane) });
                Ok(vec![masks, Value::from_fn(|lane| (alike(lane) == lanes).into())])
            })
        }
        _ if ty.format().is_some() => {
            decoder.require_chip(100)?;
            let extremum = Extremum::read(decoder, ty)?;
            let inputs = decoder.inputs::<1>(ty)?;
            decoder.meet(members, inputs.into(), move |_, _, lanes, inputs| {
                let best = extremum.among(lanes::each(lanes).map(|lane| inputs[0].word(lane)));
                Ok(vec![broadcast(best, lanes, &inputs[0])])
            })
        }
        _ => {
            let combine =
                decoder.take(Combine::named).filter(|_| ty.is_integer()).ok_or_else(|| decoder.not_modelled())?;
            let inputs = decoder.inputs::<1>(ty)?;
            decoder.meet(members, inputs.into(), move |_, _, lanes, inputs| {
                let words = lanes::each(lanes).map(|lane| inputs[0].word(lane));
                let total = words.reduce(|total, word| combine.apply_to_words(ty, false, total, word));
                Ok(vec![broadcast(total.unwrap_or_default(), lanes, &inputs[0])])
            })
        }
    }
}

/// `word` in each lane. Its unwritten bits come from `origin`.
fn broadcast(word: Word, lanes: Mask, origin: &Value) -> Value {
    let mut value = Value::default();
    for lane in lanes::each(lanes) {
        value.set(lane, word, origin.source().unwrap_or_default());
    }
    value
}

fn vote(decoder: &mut Decoder<'_, '_, '_>, members: Option<Input>) -> Result<()> {
    let tally: fn(Mask, Mask) -> u64 = match decoder.one_of(&["all", "any", "uni", "ballot"]) {
        Some("all") => |yes, lanes| (yes == lanes).into(),
        Some("any") => |yes, _| (yes != 0).into(),
        Some("uni") => |yes, lanes| (yes == 0 || yes == lanes).into(),
        Some(_) => |yes, _| yes,
        None => return Err(decoder.not_modelled()),
    };
    let inputs = decoder.inputs::<1>(Type::PRED)?;
    decoder.meet(members, inputs.into(), move |_, _, lanes, inputs| {
        let yes = inputs[0].truth(lanes);
        let unknown = lanes::select(lanes, |lane| inputs[0].word(lane).unwritten != 0);
        let unwritten =
            crate::unwritten::spread(&[Word { bits: yes, unwritten: unknown }], &|yes| tally(yes[0], lanes));
        Ok(vec![broadcast(Word { bits: tally(yes, lanes), unwritten }, lanes, &inputs[0])])
    })
}

fn shuffle(decoder: &mut Decoder<'_, '_, '_>, members: Option<Input>) -> Result<()> {
    // Each gives the lane to read, from its own, the operand, and the bits that number its segment.
    let mode = decoder.one_of(&["up", "down", "bfly", "idx"]).ok_or_else(|| decoder.not_modelled())?;
    let partner: fn(i64, i64, i64) -> i64 = match mode {
        "up" => |lane, operand, _| lane - operand,
        "down" => |lane, operand, _| lane + operand,
        "bfly" => |lane, operand, _| lane ^ operand,
        _ => |lane, operand, segment| lane & segment | operand & !segment,
    };
    let goes_up = mode == "up";
    let inputs = decoder.inputs::<3>(Type::U32)?;
    decoder.meet(members, inputs.into(), move |_, context, lanes, inputs| {
        let [operands, controls] = [&inputs[1], &inputs[2]].map(|it| it.known(context, lanes, "used to choose a lane"));
        let operands = operands?;
        let controls = controls?;
        let mut values = Value::default();
        let mut is_valid = Value::default();
        for lane in lanes::each(lanes) {
            let clamp = controls[lane] as i64 & 31;
            let segment = (controls[lane] >> 8) as i64 & 31;
            let other = partner(lane as i64, operands[lane] as i64 & 31, segment);
            let bound = lane as i64 & segment | clamp & !segment;
            let is_in_range = if goes_up { other >= bound } else { other <= bound };
            let other = if is_in_range { other as usize } else { lane };
            is_valid.bits[lane] = is_in_range.into();
            if lanes >> other & 1 != 0 {
                values.set(lane, inputs[0].word(other), inputs[0].source().unwrap_or_default());
            } else {
                let unwritten = if context.checks.unwritten { u64::MAX } else { 0 };
                values.set(lane, Word { bits: 0xdead_beef, unwritten }, Source::AbsentLane(context.instruction));
            }
        }
        Ok(vec![values, is_valid])
    })
}
