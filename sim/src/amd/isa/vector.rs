//! Executes the vector unit's arithmetic, and decodes the operands and modifiers that all of it shares.

use super::dpp::Dpp;
use super::{bits, compare, float_operation, integer, narrow, packed};
use crate::Result;
use crate::amd::decoder::{Decoder, Step, step};
use crate::amd::operands::{Input, Output, Rest};
use crate::amd::operation::{Denormals, Flag, Operation};
use crate::amd::registers::{EXEC, Field, M0, Span, VCC, Value};
use crate::amd::syntax::{Operand, Term};
use crate::amd::types::{FLAG, Kind, Name, Type};
use crate::amd::wave::{FloatMode, Wave};
use crate::engine::Context;
use crate::float::{Format, NEAREST};
use crate::lanes::{self, Mask};
use crate::stats::Class;
use crate::unwritten::MAX_OPERANDS;

/// In [`Wave::indexed`].
const INDEXED_DESTINATION: u32 = 8;

/// What is done to a result before it is written.
#[derive(Clone, Copy)]
pub(super) struct Finish {
    pub clamps: bool,
    pub factor: f64,
}

impl Finish {
    pub fn read(decoder: &mut Decoder<'_>) -> Self {
        let factor = decoder.number("mul").unwrap_or(1) as f64 / decoder.number("div").unwrap_or(1) as f64;
        Self { clamps: decoder.flag("clamp"), factor }
    }

    pub fn changes_floats(self) -> bool {
        self.clamps || self.factor != 1.0
    }

    pub fn apply(self, format: Format, mode: FloatMode, bits: u64) -> u64 {
        let value = format.decode(bits) * self.factor;
        if self.clamps && (value <= 0.0 || value.is_nan() && mode.clamps_nan_to_zero()) {
            return 0;
        }
        format.encode(if self.clamps && value > 1.0 { 1.0 } else { value }, NEAREST)
    }
}

/// One result of an instruction.
pub(super) struct Assignment {
    pub operation: Operation,
    pub inputs: Vec<Input>,
    pub output: Output,
    pub finish: Finish,
}

impl Operation {
    /// Whether it rounds as the mode for singles says.
    pub fn is_single(&self) -> bool {
        self.sources.iter().chain([&self.result]).all(|ty| ty.format().is_none_or(|format| format == Format::F32))
    }

    /// The format of `ty`, if its subnormals become zero. `by_mode` is what the wave's mode says.
    pub fn flushed(&self, ty: Type, by_mode: impl Fn(Format) -> bool) -> Option<Format> {
        let flushes = |format: &Format| match self.denormals {
            Denormals::ByMode => by_mode(*format),
            other => other == Denormals::Flushed,
        };
        ty.format().filter(flushes)
    }
}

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

impl Assignment {
    #[inline]
    fn compute(&self, operands: &mut [Value], lanes: Mask, mode: FloatMode, result: &mut Value) {
        let operation = &self.operation;
        let flush = |value: &mut Value, format: Option<Format>| {
            if let Some(format) = format {
                for lane in lanes::each(lanes) {
                    value.bits[lane] = format.flush(value.bits[lane]);
                }
            }
        };
        for (operand, &ty) in operands.iter_mut().zip(&operation.sources) {
            flush(operand, operation.flushed(ty, |format| mode.flushes_inputs(format)));
        }
        let saturates = self.finish.clamps && operation.result != FLAG;
        operation.apply_to_lanes(operands, lanes, mode.for_operation(operation.is_single(), saturates), result);
        if let Some(format) = operation.result.format().filter(|_| self.finish.changes_floats()) {
            for lane in lanes::each(lanes) {
                result.bits[lane] = self.finish.apply(format, mode, result.bits[lane]);
            }
        }
        flush(result, operation.flushed(operation.result, |format| mode.flushes_results(format)));
    }
}

pub(super) fn row(name: &Name, decoder: &mut Decoder<'_>) -> Option<(Class, Operation)> {
    let ty = *name.types.last()?;
    let by_type = if ty.format().is_some() { Class::Float } else { Class::Integer };
    match name.stem.split_once('_').unwrap_or((&name.stem, "")) {
        ("cmp" | "cmpx", test) => Some((by_type, compare::row(test, ty)?)),
        ("bitop3", _) => Some((by_type, bits::by_table(ty, decoder.number("bitop3").unwrap_or(0) as u8))),
        ("movrels" | "movreld" | "movrelsd", "") => Some((Class::Move, Operation::bits(ty, [ty], |[a]| a))),
        ("mov" | "accvgpr", _) => Some((Class::Move, bits::shared_row(name)?)),
        _ => float_operation(name, decoder.target)
            .or_else(|| Some((Class::Integer, integer::row(name).or_else(|| bits::vector_row(name))?))),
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
    let (class, operation) = row(name, decoder)?;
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
