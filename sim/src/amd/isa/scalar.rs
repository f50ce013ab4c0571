//! The scalar unit's arithmetic.

use super::assignment::Finish;
use super::rows::float_operation;
use super::{bits, compare};
use crate::Result;
use crate::amd::decoder::{Decoder, Step, step};
use crate::amd::operands::Input;
use crate::amd::operation::{Flag, Operation};
use crate::amd::registers::{EXEC, M0, SCC, Span};
use crate::amd::syntax::Term;
use crate::amd::types::{FLAG, Name, Type, U32, U64};
use crate::amd::wave::Wave;
use crate::engine::Context;
use crate::lanes::{self, low_bits};
use crate::stats::Class;
use crate::unwritten::{MAX_OPERANDS, Word};

fn integer_row(name: &Name) -> Option<Operation> {
    let ty = *name.types.first()?;
    let source = *name.types.last()?;
    let two = [ty; 2];
    let width = u64::from(ty.bits);
    let stem = name.stem.as_str();
    let bit = move |number: u64| 1 << (number % width);
    let quads = move |a: u64| lanes::select(low_bits(ty.bits / 4), |quad| a >> (4 * quad) & 15 != 0);
    if let Some(count) = stem.strip_prefix("lshl").and_then(|rest| rest.strip_suffix("_add")?.parse::<u32>().ok()) {
        return Some(Operation::overflowing(ty, two, move |[a, b]| (a << count) + b));
    }
    Some(match stem {
        "add" if ty.bits == 64 => Operation::integer(ty, two, |[a, b]| a + b),
        "sub" if ty.bits == 64 => Operation::integer(ty, two, |[a, b]| a - b),
        "add" | "add_co" | "addk" | "addk_co" => Operation::overflowing(ty, two, |[a, b]| a + b),
        "sub" | "sub_co" => Operation::overflowing(ty, two, |[a, b]| a - b),
        "addc" | "add_co_ci" => Operation::overflowing(ty, [ty, ty, FLAG], |[a, b, carry]| a + b + carry),
        "subb" | "sub_co_ci" => Operation::overflowing(ty, [ty, ty, FLAG], |[a, b, borrow]| a - b - borrow),
        "mul" | "mulk" => Operation::bits(ty, two, |[a, b]| a.wrapping_mul(b)),
        "mul_hi" => Operation::integer(ty, two, |[a, b]| a.wrapping_mul(b) >> 32),
        "min" => Operation::integer(ty, two, |[a, b]| a.min(b)).with_flag(compare::row("lt", ty)?),
        "max" => Operation::integer(ty, two, |[a, b]| a.max(b)).with_flag(compare::row("gt", ty)?),
        "abs" => Operation::integer(ty, [ty], |[a]| a.abs()).flagging_not_zero(),
        "absdiff" => Operation::integer(ty, two, move |[a, b]| ty.integer((a - b) as u64).abs()).flagging_not_zero(),
        "sext" => Operation::integer(ty, [source], |[a]| a),

        "movk" => Operation::bits(ty, [ty], |[a]| a),
        "cselect" | "cmov" | "cmovk" => {
            Operation::bits(ty, [ty, ty, FLAG], |[a, b, holds]| if holds != 0 { a } else { b })
        }
        "lshl" => Operation::bits(ty, [ty, U32], move |[a, count]| a << (count % width)).flagging_not_zero(),
        "lshr" | "ashr" => Operation::bits(ty, [ty, U32], move |[a, count]| (ty.integer(a) >> (count % width)) as u64)
            .flagging_not_zero(),
        "bfe" => Operation::bits(ty, [ty, U32], move |[a, field]| bits::extract(ty, a, field, field >> 16 & 127))
            .flagging_not_zero(),
        "bcnt1" => Operation::bits(U32, [source], |[a]| a.count_ones().into()).flagging_not_zero(),
        "bcnt0" => Operation::bits(U32, [source], move |[a]| (source.bits - a.count_ones()).into()).flagging_not_zero(),
        "bitset0" => Operation::bits(ty, [U32, ty], move |[number, a]| a & !bit(number)),
        "bitset1" => Operation::bits(ty, [U32, ty], move |[number, a]| a | bit(number)),
        "bitcmp0" => Operation::bits(FLAG, [ty, U32], move |[a, number]| (a & bit(number) == 0).into()),
        "bitcmp1" => Operation::bits(FLAG, [ty, U32], move |[a, number]| (a & bit(number) != 0).into()),
        "bitreplicate" => Operation::bits(U64, [U32], |[a]| lanes::each(a).map(|bit| 3 << (2 * bit)).sum()),
        "quadmask" => Operation::bits(ty, [ty], move |[a]| quads(a)).flagging_not_zero(),
        "wqm" => Operation::bits(ty, [ty], move |[a]| lanes::each(quads(a)).map(|quad| 15 << (4 * quad)).sum())
            .flagging_not_zero(),
        "pack_ll" | "pack_lh" | "pack_hl" | "pack_hh" => {
            let [first, second] = [5, 6].map(|at| if stem.as_bytes()[at] == b'h' { 16 } else { 0 });
            Operation::bits(U32, [U32; 2], move |[a, b]| a >> first & 0xffff | b >> second << 16)
        }
        _ => return bits::logic(stem, ty).map(Operation::flagging_not_zero).or_else(|| bits::shared_row(name)),
    })
}

struct Assignment {
    operation: Operation,
    inputs: Vec<Input>,
    destination: Term,
    finish: Finish,
}

impl Assignment {
    fn execute(&self, wave: &mut Wave<'_>, context: &Context<'_>) -> Result<Word> {
        let operation = &self.operation;
        let float_mode = wave.mode;
        let mut words = [Word::default(); MAX_OPERANDS];
        for (word, input) in words.iter_mut().zip(&self.inputs) {
            *word = input.word(wave, context)?;
            if let Some(format) = operation.flushed(input.ty, |format| float_mode.flushes_inputs(format)) {
                word.bits = format.flush(word.bits);
            }
        }
        let words = &words[..self.inputs.len()];
        let mode = float_mode.for_operation(operation.is_single(), false);
        let mut result = operation.apply(words, mode);
        if let Some(format) = operation.result.format().filter(|_| self.finish.changes_floats()) {
            result.bits = self.finish.apply(format, float_mode, result.bits);
        }
        if let Some(format) = operation.flushed(operation.result, |format| float_mode.flushes_results(format)) {
            result.bits = format.flush(result.bits);
        }
        if let Term::Scalar(span) = self.destination {
            wave.set_scalar(context, span, result)?;
        }
        let flag = match &operation.flag {
            Some(Flag::Computed(flag)) => flag.apply(words, mode),
            Some(Flag::NotZero) => result.is_not_zero(),
            None => return Ok(result),
        };
        wave.set_scalar(context, Span::one(SCC), flag)?;
        Ok(result)
    }
}

/// `s_and_saveexec_b64` and its kin, which change EXEC, and give the destination its old value or else its new one.
fn change_exec(decoder: &mut Decoder<'_>, stem: &str, ty: Type, saves_old: bool) -> Option<Step> {
    let destination = decoder.term()?;
    let exec = Span { first: EXEC, count: ty.bits as usize / 32 };
    let change = Assignment {
        operation: bits::logic(stem, ty)?.flagging_not_zero(),
        inputs: vec![Input::new(decoder.operand()?, ty), Input::new(Term::Scalar(exec), ty)],
        destination: Term::Scalar(exec),
        finish: Finish::read(decoder),
    };
    let is_branch = stem == "and";
    step(move |wave, context| {
        let old = wave.scalar(context, exec)?;
        let new = change.execute(wave, context)?;
        if is_branch {
            wave.count_branch(context, old.bits);
        }
        let Term::Scalar(span) = destination else { return Ok(()) };
        wave.set_scalar(context, span, if saves_old { old } else { new })
    })
}

/// A move from or to the register that M0 picks.
fn move_indexed(decoder: &mut Decoder<'_>, ty: Type, indexes_source: bool) -> Option<Step> {
    let destination = decoder.scalar()?;
    let source = Input::new(decoder.operand()?, ty);
    step(move |wave, context| {
        let index = usize::from(wave.known_scalar(context, Span::one(M0), "used as an index")? as u8);
        let word = match source.term {
            Term::Scalar(span) if indexes_source => wave.scalar(context, span.part(index, span.count))?,
            _ => source.word(wave, context)?,
        };
        wave.set_scalar(context, destination.part(if indexes_source { 0 } else { index }, destination.count), word)
    })
}

pub(super) fn decode(decoder: &mut Decoder<'_>) -> Option<(Class, Step)> {
    let name = Name::parse(decoder.mnemonic.trim_start_matches("v_"));
    let ty = *name.types.last()?;
    let stem = name.stem.as_str();
    match stem.rsplit_once('_').unwrap_or(("", stem)) {
        (logic, how @ ("saveexec" | "wrexec")) => {
            return Some((Class::Control, change_exec(decoder, logic, ty, how == "saveexec")?));
        }
        ("", "movrels" | "movreld") => return Some((Class::Move, move_indexed(decoder, ty, stem == "movrels")?)),
        _ => {}
    }
    let (class, operation) = match stem.split_once('_') {
        Some(("cmp" | "cmpk", test)) => {
            (if ty.format().is_some() { Class::Float } else { Class::Integer }, compare::row(test, ty)?)
        }
        _ if stem.starts_with("mov") => (Class::Move, integer_row(&name)?),
        _ if name.types.iter().any(|ty| ty.format().is_some()) => float_operation(&name, decoder.target)?,
        _ => (Class::Integer, integer_row(&name)?),
    };
    let scc = Term::Scalar(Span::one(SCC));
    let destination = if operation.result == FLAG { scc } else { decoder.term()? };
    let has_short_immediate = matches!(stem.split('_').next()?, "movk" | "cmovk" | "addk" | "mulk" | "cmpk");
    let mut inputs = Vec::new();
    for &source in &operation.sources {
        let mut operand = decoder.operand().unwrap_or(if source == FLAG { scc } else { destination }.into());
        if let (true, Term::Literal(bits)) = (has_short_immediate, operand.term) {
            operand.term = Term::Integer(Type { bits: 16, ..ty }.integer(bits) as i64);
        }
        inputs.push(Input::new(operand, source));
    }
    let is_branch = matches!(destination, Term::Scalar(Span { first: EXEC, .. })) && stem.starts_with("and");
    let assignment = Assignment { operation, inputs, destination, finish: Finish::read(decoder) };
    let execute = step(move |wave, context| {
        let before = wave.exec();
        assignment.execute(wave, context)?;
        if is_branch {
            wave.count_branch(context, before);
        }
        Ok(())
    });
    Some((class, execute?))
}
