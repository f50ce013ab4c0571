//! Computes the low 32 bits of an offset. Each new instruction goes beside the one that it stands for, so what was
//! outside a loop stays there.

use std::collections::HashMap;

use super::linear::AddressStep;
use crate::llvm::{Builder, Instruction, Opcode, Value};

/// Deeper arithmetic is left as it is, and its result cut short.
const MAX_DEPTH: u32 = 12;

pub(super) struct Narrowing<'b, 'm> {
    builder: &'b Builder<'m>,
    /// What stands for each instruction that has been narrowed.
    twins: HashMap<Instruction<'m>, Value<'m>>,
    /// Whether anything but an address is made of an instruction's result.
    is_shared: HashMap<Instruction<'m>, bool>,
}

impl<'b, 'm> Narrowing<'b, 'm> {
    pub fn new(builder: &'b Builder<'m>) -> Self {
        Self { builder, twins: HashMap::new(), is_shared: HashMap::new() }
    }

    /// The sum of the steps, the first first, in units that divide each one's size. `None` if there are none.
    pub fn sum<'s>(&mut self, steps: impl Iterator<Item = &'s AddressStep<'m>>, unit: u64) -> Option<Value<'m>>
    where
        'm: 's,
    {
        let mut total = None;
        for step in steps {
            let index = self.narrow(step.index, step.instruction, MAX_DEPTH);
            total = Some(self.builder.before(step.instruction, |build| {
                let scaled = build.binary(Opcode::LLVMMul, index, build.constant(32, (step.size / unit) & 0xffff_ffff));
                total.map_or(scaled, |total| build.binary(Opcode::LLVMAdd, total, scaled))
            }));
        }
        total
    }

    /// The low bits of `value`, for use in front of `user`.
    fn narrow(&mut self, value: Value<'m>, user: Instruction<'m>, depth: u32) -> Value<'m> {
        let instruction = value.as_instruction().filter(|_| depth > 0 && value.ty().integer_bits() == Some(64));
        match instruction.and_then(|instruction| self.twin(instruction, depth - 1)) {
            Some(twin) => twin,
            None => self.builder.before(user, |build| build.resize(value, 32)),
        }
    }

    fn twin(&mut self, instruction: Instruction<'m>, depth: u32) -> Option<Value<'m>> {
        use Opcode::*;
        if let Some(&twin) = self.twins.get(&instruction) {
            return Some(twin);
        }
        let twin = match (instruction.opcode(), &instruction.operands()[..]) {
            (LLVMZExt | LLVMSExt, &[source]) if source.ty().integer_bits() == Some(32) => source,
            _ if self.is_shared(instruction) => return None,
            (LLVMShl, &[_, count]) if count.as_integer().is_none_or(|count| count >= 32) => return None,
            (opcode @ (LLVMAdd | LLVMSub | LLVMMul | LLVMShl | LLVMAnd | LLVMOr | LLVMXor), &[left, right]) => {
                let opcode = if instruction.is_disjoint_or() { LLVMAdd } else { opcode };
                let [left, right] = [left, right].map(|operand| self.narrow(operand, instruction, depth));
                self.builder.before(instruction, |build| build.binary(opcode, left, right))
            }
            _ => return None,
        };
        self.twins.insert(instruction, twin);
        Some(twin)
    }

    /// Whether all 64 bits are needed anyway, in which case the low ones cost nothing.
    fn is_shared(&mut self, instruction: Instruction<'m>) -> bool {
        use Opcode::*;
        let makes_addresses = |user: Value<'_>| {
            let opcode = user.as_instruction().map(Instruction::opcode);
            matches!(
                opcode,
                Some(
                    LLVMGetElementPtr | LLVMAdd | LLVMSub | LLVMMul | LLVMShl | LLVMAnd | LLVMOr | LLVMXor | LLVMTrunc
                )
            )
        };
        *self
            .is_shared
            .entry(instruction)
            .or_insert_with(|| !instruction.value().users().into_iter().all(makes_addresses))
    }
}
