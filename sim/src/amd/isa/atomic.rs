//! Atomic operations.
//!
//! Machine code does not say which of them release, so all do. One acquires within its block at once, and from the
//! whole device at the next invalidation of a cache, which is how LLVM acquires.

use super::addresses::{Address, Space};
use super::caches::CachePolicy;
use crate::Result;
use crate::amd::decoder::{Decoder, Step, step};
use crate::amd::operation::{Mode, Operation};
use crate::amd::registers::{Field, Span, Value};
use crate::amd::types::{F32, I32, Name, Type, U32};
use crate::amd::wave::Wave;
use crate::engine::{Atomic, Context, Direction, Source};
use crate::float::{Format, NEAREST};
use crate::lanes::{self, Mask};
use crate::races::Scope;
use crate::unwritten::Word;

pub(super) fn acquire_within_block(context: &mut Context<'_>) {
    context.fence(Mask::MAX, Scope::Block, true, false);
}

/// What is made of the old value and the operands.
fn row(stem: &str, ty: Type) -> Option<Operation> {
    let two = [ty; 2];
    let three = [ty; 3];
    let is_same = move |a: u64, b: u64| ty.format().map_or(a == b, |format| format.decode(a) == format.decode(b));
    Some(match (stem, ty.format()) {
        ("swap" | "wrxchg" | "storexchg", _) => Operation::bits(ty, two, |[_, new]| new),
        ("cmpswap" | "cmpstore", _) => {
            Operation::bits(ty, three, move |[old, new, guess]| if is_same(old, guess) { new } else { old })
        }
        ("cmpst", _) => {
            Operation::bits(ty, three, move |[old, guess, new]| if is_same(old, guess) { new } else { old })
        }
        ("add", Some(format)) => Operation::bits(ty, two, move |[old, a]| format.add(old, a, NEAREST)),
        ("pk_add", Some(format)) => Operation::bits(U32, [U32; 2], move |[old, a]| {
            format.add(old >> 16, a >> 16, NEAREST) << 16 | format.add(old & 0xffff, a & 0xffff, NEAREST)
        }),
        ("min", Some(format)) => Operation::bits(ty, two, move |[old, a]| format.extremum(a, old, false)),
        ("max", Some(format)) => Operation::bits(ty, two, move |[old, a]| format.extremum(a, old, true)),
        ("add", _) => Operation::integer(ty, two, |[old, a]| old + a),
        ("sub", _) => Operation::integer(ty, two, |[old, a]| old - a),
        ("rsub", _) => Operation::integer(ty, two, |[old, a]| a - old),
        ("csub" | "sub_clamp", _) => Operation::bits(ty, two, |[old, a]| old.saturating_sub(a)),
        ("cond_sub", _) => Operation::bits(ty, two, |[old, a]| old.checked_sub(a).unwrap_or(old)),
        ("min", _) => Operation::integer(ty, two, |[old, a]| old.min(a)),
        ("max", _) => Operation::integer(ty, two, |[old, a]| old.max(a)),
        ("inc", _) => Operation::bits(ty, two, |[old, limit]| if old >= limit { 0 } else { old + 1 }),
        ("dec", _) => Operation::bits(ty, two, |[old, limit]| if old == 0 || old > limit { limit } else { old - 1 }),
        ("mskor", _) => Operation::bits(ty, three, |[old, mask, a]| old & !mask | a),
        ("and" | "or" | "xor", _) => super::bits::logic(stem, ty)?,
        _ => return None,
    })
}

/// The stem and the type. Before RDNA 3, a letter before the stem gives the kind of number, and `x2` its width.
fn read_name(mnemonic: &str) -> (String, Type) {
    let Name { stem, types } = Name::parse(mnemonic);
    let stem = stem.trim_start_matches("atomic_").trim_end_matches("_rtn");
    let (stem, is_wide) = (stem.trim_end_matches("_x2"), stem.ends_with("_x2"));
    let (stem, ty) = match stem {
        "smin" | "smax" => (&stem[1..], I32),
        "umin" | "umax" => (&stem[1..], U32),
        "fmin" | "fmax" | "fcmpswap" => (&stem[1..], if is_wide { Type::float(Format::F64) } else { F32 }),
        _ => (stem, types.first().copied().unwrap_or(U32)),
    };
    (stem.into(), if is_wide { Type { bits: 64, ..ty } } else { ty })
}

/// The address, the operands, and the registers for the old value if it is returned.
fn read_operands(
    decoder: &mut Decoder<'_>,
    space: Space,
    operation: &Operation,
) -> Option<(Address, Vec<Span>, Option<Span>)> {
    let count = operation.sources.len() - 1;
    let width = operation.result.bits as usize / 32;
    if space == Space::Workgroup {
        let destination = if decoder.mnemonic.contains("_rtn") { Some(decoder.vector()?) } else { None };
        let address = Address::start(decoder, space)?;
        return Some((address, (0..count).map(|_| decoder.vector()).collect::<Option<_>>()?, destination));
    }
    let returns = CachePolicy::read(decoder).returns;
    let is_buffer = matches!(space, Space::Buffer { .. });
    let first = if returns || is_buffer { Some(decoder.vector()?) } else { None };
    let address = Address::start(decoder, space)?;
    let data = if is_buffer { first? } else { decoder.vector()? };
    let operands = (0..count).map(|number| data.part(number * width, width)).collect();
    Some((address.complete(decoder)?, operands, first.filter(|_| returns).map(|span| span.part(0, width))))
}

/// A narrow atomic is a loop of compare-and-swaps on its whole word, which ends when the old word equals the guess. The
/// neighbours in that word may be unwritten in either, and make no difference to the result. So a word that is partly
/// written counts as written from here on.
fn forget_neighbours(word: Word) -> Word {
    if word.unwritten == u64::from(u32::MAX) { word } else { Word::written(word.bits) }
}

/// The loop compares its guess again after the swap.
fn forget_neighbours_in_guess(wave: &mut Wave, context: &Context<'_>, span: Span, active: Mask) -> Result<()> {
    let mut guess = wave.vector(context, span, active)?;
    if guess.unwritten.is_none() {
        return Ok(());
    }
    for lane in lanes::each(active) {
        guess.set(lane, forget_neighbours(guess.word(lane)));
    }
    wave.set_vector(context, span, &guess, active)
}

pub(super) fn decode(decoder: &mut Decoder<'_>, space: Space) -> Option<Step> {
    let (stem, ty) = read_name(decoder.mnemonic);
    let operation = row(&stem, ty)?;
    let (address, operands, destination) = read_operands(decoder, space, &operation)?;
    let size = operation.result.bits as usize / 8;
    let may_be_widened = size == 4 && (stem.starts_with("cmp") || matches!(stem.as_str(), "and" | "or" | "xor"));
    let guess_position = (may_be_widened && stem.starts_with("cmp")).then_some(if stem == "cmpst" { 0 } else { 1 });
    let scope = if space == Space::Workgroup { Scope::Block } else { Scope::Device };
    let atomic = Atomic { size, scope, acquires: false, releases: true, writes: true, is_update: true, may_be_widened };
    let mode = Mode { round: NEAREST, is_ieee: false, saturates: false };
    step(move |wave, context| {
        let targets = address.resolve(wave, context, size)?;
        targets.count_traffic(context, Direction::Write, size);
        let values: Vec<_> =
            operands.iter().map(|&span| wave.vector(context, span, targets.lanes)).collect::<Result<_, _>>()?;
        let source = values.iter().any(|it| it.unwritten.is_some()).then_some(wave.source);
        let mut old = Value::default();
        context.atomically(atomic, targets.reaching(size), &targets.addresses, source, |lane, words| {
            let mut all = [words[0], values[0].word(lane), values[values.len() - 1].word(lane)];
            if guess_position.is_some() {
                all = all.map(forget_neighbours);
            }
            old.set(lane, all[0]);
            [operation.apply(&all[..=values.len()], mode), Word::default()]
        })?;
        if let Some(position) = guess_position {
            forget_neighbours_in_guess(wave, context, operands[position], targets.lanes)?;
        }
        acquire_within_block(context);
        let receipt = address.issue(wave, context, &targets, destination.is_some());
        wave.source = Source::Memory(context.instruction);
        destination.map_or(Ok(()), |span| wave.load_vector(context, (span, Field::WHOLE), &old, targets.lanes, receipt))
    })
}
