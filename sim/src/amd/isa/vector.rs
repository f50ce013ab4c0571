//! Executes the vector unit's arithmetic, and decodes the operands and modifiers that all of it shares.

use super::assignment::{Assignment, Finish};
use super::dpp::Dpp;
use super::{narrow, packed, rows};
use crate::Result;
use crate::amd::decoder::{Decoder, Step, step};
use crate::amd::operands::{Input, Output, Rest};
use crate::amd::operation::{Flag, Operation};
use crate::amd::registers::{EXEC, Field, M0, Span, VCC, Value};
use crate::amd::syntax::{Operand, Term};
use crate::amd::types::{FLAG, Kind, Name};
use crate::amd::wave::Wave;
use crate::engine::Context;
use crate::stats::Class;
use crate::unwritten::MAX_OPERANDS;

/// In [`Wave::indexed`].
const INDEXED_DESTINATION: u32 = 8;

/// A whole instruction. All its results are computed before any is written.
struct Arithmetic {
    assignments: Vec<Assignment>,
    dpp: Option<Dpp>,
    /// As in [`Wave::indexed`].
    indexed: u32,
    /// Whether its first result, a mask, goes to EXEC.
    sets_exec: bool,
}

impl Arithmetic {
    fn execute(&self, wave: &mut Wave<'_>, context: &mut Context<'_>) -> Result<()> {
        let exec = wave.exec();
        let indexed = self.indexed | wave.indexed;
        let lanes = self.dpp.as_ref().map_or(exec, |dpp| dpp.writers(exec));
        let index = if indexed == 0 { 0 } else { wave.known_scalar(context, Span::one(M0), "used as an index")? as u8 };
        let offset = |bit: u32| if indexed & bit != 0 { index.into() } else { 0 };

        let mut workspace = std::mem::take(&mut wave.workspace);
        workspace.resize_with(2 + MAX_OPERANDS, Value::default);
        let (results, operands) = workspace.split_at_mut(2);
        for (assignment, result) in self.assignments.iter().zip(&mut *results) {
            let operands = &mut operands[..assignment.inputs.len()];
            for (number, (input, value)) in assignment.inputs.iter().zip(&mut *operands).enumerate() {
                match &self.dpp {
                    Some(dpp) if number == 0 => {
                        let unmoved = input.read(wave, context, wave.target.all_lanes())?;
                        *value = dpp.permute(wave, context, &unmoved, lanes);
                    }
                    _ if indexed != 0 => input.indexed(offset(1 << number)).read_into(wave, context, lanes, value)?,
                    _ => input.read_into(wave, context, lanes, value)?,
                }
            }
            assignment.compute(operands, lanes, wave.mode, result);
        }
        for (assignment, result) in self.assignments.iter().zip(&mut *results) {
            let output =
                if indexed == 0 { assignment.output } else { assignment.output.indexed(offset(INDEXED_DESTINATION)) };
            output.write(wave, context, result, lanes)?;
        }
        if self.sets_exec {
            Output::new(Term::Scalar(wave.mask_at(EXEC)), FLAG).write(wave, context, &mut results[0], lanes)?;
            wave.count_branch(context, exec);
        }
        wave.workspace = workspace;
        Ok(())
    }

    fn into_step(self) -> Option<Step> {
        step(move |wave, context| self.execute(wave, context))
    }
}

/// SDWA's name for a part of a register.
fn selection(decoder: &mut Decoder<'_>, modifier: &str) -> Option<Field> {
    let (unit, index) = decoder.modifier(modifier)?.split_once('_')?;
    let bits = if unit == "BYTE" { 8 } else { 16 };
    Some(Field { shift: bits * index.parse::<u32>().ok()?, bits })
}

/// On CDNA a 16-bit result clears the rest of its register, unless the instruction can choose a half.
fn keeps_other_half(name: &Name, decoder: &Decoder<'_>) -> bool {
    let can_choose = ["mad", "fma", "div_fixup", "min3", "max3", "med3", "bitop3", "cvt_pk", "cvt_sr", "ashr_pk"];
    let is_signed_sum = matches!(name.stem.as_str(), "add" | "sub") && name.types[0].is_signed();
    decoder.target.major >= 10 || is_signed_sum || can_choose.contains(&name.stem.as_str())
}

/// The result of an instruction that is not packed, and its flag if it has one.
fn assignments(decoder: &mut Decoder<'_>, name: &Name, mut operation: Operation) -> Option<Vec<Assignment>> {
    let has_no_destination = name.stem.starts_with("cmpx") && decoder.target.major >= 10;
    let destination = if has_no_destination { Term::Nothing.into() } else { decoder.operand()? };
    let flag = match operation.flag.take() {
        Some(Flag::Computed(flag)) => Some((*flag, decoder.term()?)),
        _ => None,
    };
    // The last item is for the destination.
    let halves = decoder.list("op_sel").unwrap_or_default();
    let is_high = |number: usize| halves.get(number) == Some(&1);
    let mut inputs = Vec::new();
    let byte = decoder.number("byte_sel");
    let writes_high = destination.is_high || halves.len() > decoder.operands_left() && halves.last() == Some(&1);
    for (number, &ty) in operation.sources.iter().enumerate() {
        let mut input = match (decoder.operand(), ty.kind) {
            (Some(operand), _) => {
                Input::new(Operand { is_high: operand.is_high || ty.bits == 16 && is_high(number), ..operand }, ty)
            }
            (None, Kind::Flag) => Input::new(Term::Scalar(Span { first: VCC, count: decoder.target.lanes / 32 }), ty),
            (None, Kind::Lane) => Input::new(Term::Nothing, ty),
            (None, _) => Input::new(Operand { is_high: writes_high, ..destination }, ty),
        };
        input.field = selection(decoder, &format!("src{number}_sel")).unwrap_or(input.field);
        inputs.push(if let (8, Some(byte)) = (ty.bits, byte) { input.element(byte as u32 % 4) } else { input });
    }

    let mut output = Output::new(destination.term, operation.result);
    if operation.result.bits == 8 {
        let byte = byte.map_or(u32::from(is_high(2)) + 2 * u32::from(is_high(3)), |byte| byte as u32 % 4);
        output.field.shift = 8 * byte;
        output.rest = Rest::Kept;
    } else if operation.result.bits == 16 && (writes_high || keeps_other_half(name, decoder)) {
        output.field = Field::half(writes_high);
        output.rest = Rest::Kept;
    }
    let part = selection(decoder, "dst_sel");
    output.field = part.unwrap_or(output.field);
    output.rest = match decoder.modifier("dst_unused") {
        Some("UNUSED_PRESERVE") if part.is_some() => Rest::Kept,
        Some("UNUSED_SEXT") => Rest::Extended,
        Some(_) => Rest::Zeroed,
        None => output.rest,
    };

    let finish = Finish::read(decoder);
    let flag = flag.map(|(operation, term)| Assignment {
        operation,
        inputs: inputs.clone(),
        output: Output::new(term, FLAG),
        finish,
    });
    Some([Assignment { operation, inputs, output, finish }].into_iter().chain(flag).collect())
}

fn decode_assignments(decoder: &mut Decoder<'_>, name: &Name) -> Option<(Class, Vec<Assignment>)> {
    if packed::is_packed(name) {
        return packed::assignments(decoder, name);
    }
    if name.stem.starts_with("cvt_scale") {
        return Some((Class::Conversion, vec![narrow::scaled_conversion(decoder, name)?]));
    }
    let (class, operation) = rows::vector_operation(name, decoder)?;
    Some((class, assignments(decoder, name, operation)?))
}

pub(super) fn decode(decoder: &mut Decoder<'_>) -> Option<(Class, Step)> {
    let name = Name::parse(decoder.mnemonic);
    let (class, assignments) = decode_assignments(decoder, &name)?;
    let indexed = match name.stem.as_str() {
        "movrels" => 1,
        "movreld" => INDEXED_DESTINATION,
        "movrelsd" => 1 | INDEXED_DESTINATION,
        _ => 0,
    };
    let dpp = Dpp::read(decoder);
    let sets_exec = name.stem.starts_with("cmpx");
    let class = if dpp.is_some() && class == Class::Move { Class::Subgroup } else { class };
    Some((class, Arithmetic { assignments, dpp, indexed, sets_exec }.into_step()?))
}

/// Two instructions that are issued as one.
pub(super) fn decode_dual(decoders: [Decoder<'_>; 2]) -> Option<(Class, Step)> {
    let [first, second] = decoders.map(|mut decoder| {
        let name = Name::parse(decoder.mnemonic);
        decode_assignments(&mut decoder, &name)
            .filter(|(_, assignments)| assignments.len() == 1 && decoder.is_used_up())
    });
    let (class, mut assignments) = first?;
    assignments.extend(second?.1);
    Some((class, Arithmetic { assignments, dpp: None, indexed: 0, sets_exec: false }.into_step()?))
}
