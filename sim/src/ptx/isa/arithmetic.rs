//! What all arithmetic shares: applying an operation to each lane, and following unwritten bits through it.

use crate::Result;
use crate::engine::{Context, Source};
use crate::lanes::{self, Mask, low_bits};
use crate::ptx::decoder::Decoder;
use crate::ptx::registers::{ALL, Input, LANES, Lanes, Output, Value, source_among};
use crate::ptx::types::Type;
use crate::ptx::warp::Warp;
use crate::stats::Class;
use crate::unwritten::{Word, spread};

/// A function of `N` operands. Only its loop over the lanes is compiled anew for each instruction.
trait Operation<const N: usize>: Send + Sync {
    fn for_one(&self, operands: [u64; N]) -> u64;
    fn for_lanes(&self, operands: &[Value; N], lanes: Mask, results: &mut Lanes);
}

impl<const N: usize, F: Fn([u64; N]) -> u64 + Send + Sync> Operation<N> for F {
    fn for_one(&self, operands: [u64; N]) -> u64 {
        self(operands)
    }

    fn for_lanes(&self, operands: &[Value; N], lanes: Mask, results: &mut Lanes) {
        let mut apply = |lane: usize| results[lane] = self(std::array::from_fn(|index| operands[index].bits[lane]));
        if lanes == ALL { (0..LANES).for_each(apply) } else { lanes::each(lanes).for_each(|lane| apply(lane % LANES)) }
    }
}

struct Computation<const N: usize> {
    output: Output,
    inputs: [Input; N],
    operation: Box<dyn Operation<N>>,
    /// The assembler turns a move into no instruction, so that is no use of a result that has yet to arrive.
    is_move: bool,
}

impl<const N: usize> Computation<N> {
    fn execute(&self, warp: &mut Warp<'_>, context: &Context<'_>, lanes: Mask) -> Result<()> {
        let operands: [Value; N] = std::array::from_fn(|index| warp.peek(self.inputs[index], lanes));
        let ready_after = operands.iter().map(|operand| operand.ready_after).max().unwrap_or(0);
        let mut result = Value { ready_after, ..Value::default() };
        if self.is_move {
            result.round = operands.iter().map(|operand| operand.round).fold(1, u32::max);
        } else {
            warp.require_ready(context, &result, lanes)?;
        }
        self.operation.for_lanes(&operands, lanes, &mut result.bits);
        if let Some(source) = source_among(&operands) {
            self.follow_unwritten(&operands, lanes, source, &mut result);
        }
        warp.write(self.output, &result, lanes);
        Ok(())
    }

    fn follow_unwritten(&self, operands: &[Value; N], lanes: Mask, source: Source, result: &mut Value) {
        let width = self.output.map_or(0, |name| low_bits(name.bits));
        let operation = |values: &[u64]| self.operation.for_one(std::array::from_fn(|index| values[index])) & width;
        for lane in lanes::each(lanes) {
            let words: [Word; N] = std::array::from_fn(|index| operands[index].word(lane));
            if words.iter().any(|word| word.unwritten != 0) {
                result.set(lane, Word { bits: result.bits[lane], unwritten: spread(&words, &operation) }, source);
            }
        }
    }
}

impl Decoder<'_, '_, '_> {
    /// Adds a step that gives `output` the result of `operation` in each lane.
    pub fn compute<const N: usize>(
        &mut self,
        output: Output,
        inputs: [Input; N],
        operation: impl Fn([u64; N]) -> u64 + Send + Sync + 'static,
    ) {
        let is_move = self.class == Class::Move;
        self.add_computation(Computation { output, inputs, operation: Box::new(operation), is_move });
    }

    fn add_computation<const N: usize>(&mut self, computation: Computation<N>) {
        self.step(move |warp, context, lanes| computation.execute(warp, context, lanes));
    }

    /// The same for the usual form: a destination, and then operands of these types. Each reaches `operation` as its
    /// type reads it, with its sign if it has one.
    pub fn row<const N: usize>(
        &mut self,
        types: [Type; N],
        operation: impl Fn([u64; N]) -> u64 + Send + Sync + 'static,
    ) -> Result<()> {
        let (output, inputs) = self.usual_operands(types)?;
        let types = types.map(|ty| Type { bits: ty.width(), is_pair: false, ..ty });
        self.compute(output, inputs, move |raw| {
            operation(std::array::from_fn(|index| types[index].extend(raw[index])))
        });
        Ok(())
    }

    pub fn usual_operands<const N: usize>(&mut self, types: [Type; N]) -> Result<(Output, [Input; N])> {
        if self.operand_count() != N + 1 {
            return Err(self.malformed(&format!("has {} operands where it takes {}", self.operand_count(), N + 1)));
        }
        let mut inputs = [Input::Constant(0); N];
        for (index, input) in inputs.iter_mut().enumerate() {
            *input = self.input(index + 1, types[index])?;
        }
        Ok((self.output(0)?, inputs))
    }
}
