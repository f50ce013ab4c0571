//! One result of an arithmetic instruction: its operands, its operation, and the modifiers that finish it.

use crate::amd::decoder::Decoder;
use crate::amd::operands::{Input, Output};
use crate::amd::operation::{Denormals, Operation};
use crate::amd::registers::Value;
use crate::amd::types::{FLAG, Type};
use crate::amd::wave::FloatMode;
use crate::float::{Format, NEAREST};
use crate::lanes::{self, Mask};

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

impl Assignment {
    #[inline]
    pub fn compute(&self, operands: &mut [Value], lanes: Mask, mode: FloatMode, result: &mut Value) {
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
