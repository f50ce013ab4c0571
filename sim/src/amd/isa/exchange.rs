//! Moves between lanes, and between a lane and a scalar register.

use crate::Result;
use crate::amd::decoder::{Decoder, Step, step};
use crate::amd::operands::{Input, Output, Rest};
use crate::amd::registers::{Field, Span, Value};
use crate::amd::types::{Name, Type, U32};
use crate::amd::waits::{Queue, Receipt};
use crate::amd::wave::Wave;
use crate::engine::Context;
use crate::lanes::{self, Mask};
use crate::stats::Class;

const PICKS_A_LANE: &str = "used to pick a lane";

/// What a lane gets from one that is not executing.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Absent {
    ItsValue,
    Zero,
    /// The lane writes nothing.
    Nothing,
}

#[derive(Clone, Copy)]
struct Gather {
    destination: Span,
    data: Span,
    absent: Absent,
    /// Whether it goes through the unit for workgroup memory, and so must be waited for.
    is_queued: bool,
}

impl Gather {
    fn execute(self, wave: &mut Wave<'_>, context: &Context<'_>, source_of: impl Fn(usize) -> usize) -> Result<()> {
        let exec = wave.exec();
        let mut writers = wave.exec();
        let mut moved = Value::default();
        let data = wave.vector(context, self.data, wave.target.all_lanes())?;
        for lane in lanes::each(exec) {
            let source = source_of(lane);
            if exec >> source & 1 != 0 || self.absent == Absent::ItsValue {
                moved.set(lane, data.word(source));
            } else if let Some(poison) = wave.missed_shuffle(context, source) {
                moved.set(lane, poison);
            } else if self.absent == Absent::Nothing {
                writers &= !(1 << lane);
            }
        }
        let receipt = if self.is_queued { wave.waits.issue(context, Queue::Workgroup) } else { Receipt::default() };
        wave.load_vector(context, (self.destination, Field::WHOLE), &moved, writers, receipt)
    }
}

/// The lane that `lane` reads from under a pattern of `ds_swizzle_b32`.
fn swizzle(pattern: u16) -> Option<impl Fn(usize) -> usize + Copy> {
    let field = move |shift: usize, bits: u32| usize::from(pattern) >> shift & ((1 << bits) - 1);
    // The patterns for Fourier transforms start here.
    (pattern < 0xe000).then_some(move |lane: usize| match pattern {
        ..0x8000 => lane & 32 | (lane & field(0, 5) | field(5, 5)) ^ field(10, 5),
        0x8000..0xc000 => lane & !3 | field(2 * (lane % 4), 2),
        _ => {
            let kept = field(0, 5) | 32;
            let count = field(5, 5);
            let turned = if field(10, 1) == 0 { lane + count } else { lane + 32 - count };
            lane & kept | turned & 31 & !kept
        }
    })
}

fn through_workgroup_unit(decoder: &mut Decoder<'_>, stem: &str) -> Option<Step> {
    let destination = decoder.vector()?;
    let reach = decoder.target.permute_reach();
    if stem == "swizzle" {
        let gather = Gather { destination, data: decoder.vector()?, absent: Absent::Zero, is_queued: true };
        let source_of = swizzle(decoder.short_immediate())?;
        return step(move |wave, context| gather.execute(wave, context, source_of));
    }
    let addresses = decoder.vector()?;
    let data = decoder.vector()?;
    let offset = decoder.number("offset").unwrap_or(0) as u64;
    let absent = if stem == "bpermute_fi" { Absent::ItsValue } else { Absent::Zero };
    let is_backward = stem != "permute";
    step(move |wave, context| {
        let addresses = wave.known_vector(context, addresses, wave.exec(), PICKS_A_LANE)?;
        let other = |lane: usize| lane - lane % reach + (addresses[lane] + offset) as usize / 4 % reach;
        if is_backward {
            return Gather { destination, data, absent, is_queued: true }.execute(wave, context, other);
        }
        let data = wave.vector(context, data, wave.exec())?;
        let mut moved = Value::default();
        for lane in lanes::each(wave.exec()) {
            moved.set(other(lane), data.word(lane));
        }
        let receipt = wave.waits.issue(context, Queue::Workgroup);
        wave.load_vector(context, (destination, Field::WHOLE), &moved, wave.exec(), receipt)
    })
}

/// Each lane picks one of the 16 in its own row, or in the row beside it.
fn permute_rows(decoder: &mut Decoder<'_>, crosses: bool) -> Option<Step> {
    let destination = decoder.vector()?;
    let data = decoder.vector()?;
    let absent = match decoder.switches("op_sel").unwrap_or(0) {
        0 => Absent::Nothing,
        2 => Absent::Zero,
        _ => Absent::ItsValue,
    };
    let gather = Gather { destination, data, absent, is_queued: false };
    let row_of = move |lane: usize| lane & !15 ^ if crosses { 16 } else { 0 };
    if decoder.operands_left() == 1 {
        let picks = decoder.vector()?;
        return step(move |wave, context| {
            let picks = wave.known_vector(context, picks, wave.exec(), PICKS_A_LANE)?;
            gather.execute(wave, context, |lane| row_of(lane) + picks[lane] as usize % 16)
        });
    }
    let [low, high] = [decoder.operand()?, decoder.operand()?].map(|operand| Input::new(operand, U32));
    step(move |wave, context| {
        let picks = high.known(wave, context, PICKS_A_LANE)? << 32 | low.known(wave, context, PICKS_A_LANE)?;
        gather.execute(wave, context, |lane| row_of(lane) + (picks >> (lane % 16 * 4)) as usize % 16)
    })
}

/// Swaps the odd groups of `distance` lanes in one register with the even groups in another.
fn swap_groups(decoder: &mut Decoder<'_>, distance: usize) -> Option<Step> {
    let registers = [decoder.vector()?, decoder.vector()?];
    let odd = lanes::select(Mask::MAX, |lane| lane & distance != 0);
    decoder.ignore_the_rest();
    step(move |wave, context| {
        let values = [wave.vector(context, registers[1], Mask::MAX)?, wave.vector(context, registers[0], Mask::MAX)?];
        for ((register, other), lanes) in registers.into_iter().zip(values).zip([odd, !odd]) {
            let mut moved = Value::default();
            for lane in lanes::each(lanes) {
                moved.set(lane, other.word(lane ^ distance));
            }
            wave.set_vector(context, register, &moved, lanes & wave.exec())?;
        }
        Ok(())
    })
}

fn swap_registers(decoder: &mut Decoder<'_>, ty: Type) -> Option<Step> {
    let inputs = [decoder.operand()?, decoder.operand()?].map(|operand| Input::new(operand, ty));
    let outputs = inputs.map(|input| Output { term: input.term, ty, field: input.field, rest: Rest::Kept });
    decoder.ignore_the_rest();
    step(move |wave, context| {
        let exec = wave.exec();
        let mut first = inputs[0].read(wave, context, exec)?;
        let mut second = inputs[1].read(wave, context, exec)?;
        outputs[0].write(wave, context, &mut second, exec)?;
        outputs[1].write(wave, context, &mut first, exec)
    })
}

fn read_lane(decoder: &mut Decoder<'_>) -> Option<Step> {
    let destination = decoder.scalar()?;
    let data = decoder.vector()?;
    let pick = decoder.operand().map(|operand| Input::new(operand, U32));
    step(move |wave, context| {
        let lane = match pick {
            Some(pick) => pick.known(wave, context, PICKS_A_LANE)? as usize % wave.target.lanes,
            None => wave.first_lane(),
        };
        let word = wave.vector(context, data, 1 << lane)?.word(lane);
        wave.set_scalar(context, destination, word)
    })
}

fn write_lane(decoder: &mut Decoder<'_>) -> Option<Step> {
    let destination = decoder.vector()?;
    let [data, pick] = [decoder.operand()?, decoder.operand()?].map(|operand| Input::new(operand, U32));
    step(move |wave, context| {
        let lane = pick.known(wave, context, PICKS_A_LANE)? as usize % wave.target.lanes;
        let value = data.read(wave, context, 1 << lane)?;
        wave.set_vector(context, destination, &value, 1 << lane)
    })
}

pub(super) fn decode(decoder: &mut Decoder<'_>) -> Option<(Class, Step)> {
    let Name { stem, types } = Name::parse(decoder.mnemonic);
    let exchange = match stem.as_str() {
        "swap" => return Some((Class::Move, swap_registers(decoder, *types.first()?)?)),
        "readlane" | "readfirstlane" => read_lane(decoder),
        "writelane" => write_lane(decoder),
        "permlane16" | "permlane16_var" => permute_rows(decoder, false),
        "permlanex16" | "permlanex16_var" => permute_rows(decoder, true),
        "permlane16_swap" => swap_groups(decoder, 16),
        "permlane32_swap" => swap_groups(decoder, 32),
        "permlane64" => {
            let gather = Gather {
                destination: decoder.vector()?,
                data: decoder.vector()?,
                absent: Absent::ItsValue,
                is_queued: false,
            };
            step(move |wave, context| match wave.target.lanes {
                64 => gather.execute(wave, context, |lane| lane ^ 32),
                _ => Ok(()),
            })
        }
        "swizzle" | "permute" | "bpermute" | "bpermute_fi" => through_workgroup_unit(decoder, &stem),
        _ => None,
    };
    Some((Class::Subgroup, exchange?))
}
