//! An address as a pointer, plus multiples of values, plus a constant.

use crate::llvm::{Instruction, LlvmModule, Opcode, Value};

/// The most operations that are looked into for one address, which keeps the work in step with the code's size.
const BUDGET: usize = 48;

/// One `getelementptr` on the way from a pointer to an address.
pub(super) struct AddressStep<'m> {
    pub instruction: Instruction<'m>,
    pub base: Value<'m>,
    pub index: Value<'m>,
    /// The bytes for each unit of the index.
    pub size: u64,
}

/// The steps that lead to `address`, the last first.
pub(super) fn steps_to<'m>(module: &LlvmModule, address: Value<'m>) -> impl Iterator<Item = AddressStep<'m>> {
    let step_to = move |address: Value<'m>| {
        let instruction = address.as_instruction()?;
        let (base, index, size) = instruction.as_offset(module)?;
        matches!(index.ty().integer_bits(), Some(32 | 64)).then_some(AddressStep { instruction, base, index, size })
    };
    std::iter::successors(step_to(address), move |step| step_to(step.base)).take(BUDGET)
}

/// The pointer from which those steps start.
pub(super) fn root_of<'m>(module: &LlvmModule, address: Value<'m>) -> Value<'m> {
    steps_to(module, address).last().map_or(address, |step| step.base)
}

/// The signed number that has the low `bits` of `number`.
pub(super) fn wrap(number: i64, bits: u32) -> i64 {
    number << (64 - bits) >> (64 - bits)
}

/// How a value that is narrower than the offset is widened.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Widening {
    None,
    Signed,
    Unsigned,
}

/// A number of bytes.
pub(super) struct Linear<'m> {
    /// Each value with its factor. Equal sums have them in the same order, which may differ from run to run.
    pub terms: Vec<(Value<'m>, Widening, i64)>,
    pub constant: i64,
}

impl<'m> Linear<'m> {
    /// How far `address` is from its root, right in the low `bits`.
    pub fn offset_of(module: &LlvmModule, address: Value<'m>, bits: u32) -> Self {
        let mut sum = Sum { total: Self { terms: Vec::new(), constant: 0 }, bits, budget: BUDGET };
        for step in steps_to(module, address) {
            sum.add(step.index, sum.widening_of(step.index, Widening::Signed), step.size as i64);
        }
        sum.total.terms.sort_by_key(|&(value, widening, _)| (value.identity(), widening as u8));
        sum.total
    }
}

struct Sum<'m> {
    total: Linear<'m>,
    bits: u32,
    budget: usize,
}

impl<'m> Sum<'m> {
    /// `widening`, if the value needs any.
    fn widening_of(&self, value: Value<'m>, widening: Widening) -> Widening {
        if value.ty().integer_bits() >= Some(self.bits) { Widening::None } else { widening }
    }

    fn add(&mut self, value: Value<'m>, widening: Widening, factor: i64) {
        if let Some(number) = number(value, widening) {
            self.total.constant = self.total.constant.wrapping_add(number.wrapping_mul(factor));
            return;
        }
        if self.budget > 0 && value.as_instruction().is_some_and(|it| self.add_parts(it, widening, factor)) {
            return;
        }
        match self.total.terms.iter_mut().find(|(known, how, _)| (*known, *how) == (value, widening)) {
            Some((_, _, total)) => *total = total.wrapping_add(factor),
            None => self.total.terms.push((value, widening, factor)),
        }
    }

    /// Returns false, and adds nothing, if the instruction's result is not a sum of multiples of its operands.
    fn add_parts(&mut self, instruction: Instruction<'m>, widening: Widening, factor: i64) -> bool {
        use Opcode::*;
        self.budget -= 1;
        let is_exact = widening == Widening::None || instruction.cannot_overflow(widening == Widening::Signed);
        match (instruction.opcode(), &instruction.operands()[..]) {
            (LLVMZExt, &[source]) => self.add(source, self.widening_of(source, Widening::Unsigned), factor),
            (LLVMSExt, &[source]) if widening != Widening::Unsigned => {
                self.add(source, self.widening_of(source, Widening::Signed), factor);
            }
            (LLVMTrunc, &[source]) if widening == Widening::None => self.add(source, widening, factor),
            (opcode @ (LLVMAdd | LLVMSub | LLVMOr), &[left, right])
                if is_exact && (opcode != LLVMOr || instruction.is_disjoint_or()) =>
            {
                self.add(left, widening, factor);
                self.add(right, widening, if opcode == LLVMSub { factor.wrapping_neg() } else { factor });
            }
            (LLVMMul, &[left, right]) if is_exact && let Some(scale) = number(right, widening) => {
                self.add(left, widening, factor.wrapping_mul(scale));
            }
            (LLVMShl, &[left, right]) if is_exact && let Some(count @ ..64) = right.as_integer() => {
                self.add(left, widening, factor << count);
            }
            _ => return false,
        }
        true
    }
}

fn number(value: Value<'_>, widening: Widening) -> Option<i64> {
    if widening == Widening::Unsigned { value.as_integer().map(|number| number as i64) } else { value.as_signed() }
}
