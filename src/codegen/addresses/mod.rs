//! Makes addresses cheaper to compute, once loops have been unrolled. LLVM's back ends do neither of these:
//!
//! - An access that is a constant distance from an earlier one in its block takes that one's address and the distance,
//!   which goes in the instruction.
//! - An offset in a buffer whose type shows it to be small is computed in 32 bits.

mod linear;
mod narrow;

use std::collections::HashMap;

use gpu_opt_passes::device::interface::SMALL_BUFFER_SIZE;

use self::linear::Linear;
use self::narrow::Narrowing;
use super::interface::small_buffers;
use crate::llvm::{BasicBlock, Builder, Instruction, LlvmModule, Opcode, Value, WORKGROUP};

/// Removes the arithmetic that [`simplify`] has left unused or repeated.
pub(crate) const CLEAN_UP: &str = "function(dce,early-cse)";

/// A small buffer leaves this much room below 2 GiB, so an offset without such a constant still fits 32 signed bits.
const MAX_CONSTANT: u64 = (1 << 31) - SMALL_BUFFER_SIZE;

/// What a chip's instructions do best with an offset of 32 bits.
#[derive(Clone, Copy)]
pub(crate) enum Addressing {
    /// One instruction multiplies a signed index by the element's size, and adds it to a pointer.
    ScaledIndex,
    /// An access adds an unsigned number of bytes to a pointer, and then a constant of less than `reach`.
    ByteOffset { reach: u64 },
}

/// The access that others in its block may follow.
#[derive(Clone, Copy)]
struct Leader<'m> {
    address: Value<'m>,
    /// The constant part of its offset.
    constant: i64,
    /// With [`Addressing::ByteOffset`], its whole offset in a small buffer.
    bytes: Option<Value<'m>>,
}

/// Returns whether anything has changed.
pub(crate) fn simplify(module: &mut LlvmModule, addressing: Addressing) -> bool {
    Builder::edit(module, |module, builder| {
        let mut has_changed = false;
        for function in module.functions() {
            let small = small_buffers(function);
            let mut rewriter = Rewriter { module, builder, addressing, small, narrowing: Narrowing::new(builder) };
            for block in function.blocks() {
                has_changed |= rewriter.rewrite(block);
            }
        }
        has_changed
    })
}

struct Rewriter<'b, 'm> {
    module: &'m LlvmModule,
    builder: &'b Builder<'m>,
    addressing: Addressing,
    /// The parameters from which every access is less than 2 GiB.
    small: Vec<Value<'m>>,
    narrowing: Narrowing<'b, 'm>,
}

impl<'m> Rewriter<'_, 'm> {
    fn rewrite(&mut self, block: BasicBlock<'m>) -> bool {
        let mut leaders = HashMap::new();
        let mut has_changed = false;
        for access in block.instructions() {
            let Some(position) = access.address_position() else { continue };
            let address = access.operands()[position];
            let root = linear::root_of(self.module, address);
            // A pointer that is more than an address, as a buffer's is, has range checks that depend on its parts.
            if root == address || self.module.bits_of(address.ty()).is_none_or(|bits| bits > 64) {
                continue;
            }
            let is_small = self.is_small(root);
            let is_near = is_small || root.address_space() == Some(WORKGROUP);
            let bits = if is_near { 32 } else { self.module.bits_of(address.ty()).unwrap_or(64) };
            let Linear { terms, constant } = Linear::offset_of(self.module, address, bits);
            let new = match leaders.get_mut(&(root, terms.clone())) {
                Some(leader) => self.follow(leader, access, root, constant, bits),
                None => {
                    let unchanged = Leader { address, constant, bytes: None };
                    let leader = if is_small { self.lead(access, root, unchanged) } else { unchanged };
                    leaders.insert((root, terms), leader);
                    leader.address
                }
            };
            has_changed |= new != address;
            access.set_operand(position, new);
        }
        has_changed
    }

    fn is_small(&self, root: Value<'m>) -> bool {
        let cast = root.as_instruction().filter(|it| it.opcode() == Opcode::LLVMAddrSpaceCast);
        self.small.contains(&cast.map_or(root, |cast| cast.operands()[0]))
    }

    fn follow(
        &self,
        leader: &mut Leader<'m>,
        access: Instruction<'m>,
        root: Value<'m>,
        constant: i64,
        bits: u32,
    ) -> Value<'m> {
        let distance = linear::wrap(constant.wrapping_sub(leader.constant), bits);
        self.builder.before(access, |build| match (self.addressing, leader.bytes) {
            _ if distance == 0 => leader.address,
            (Addressing::ByteOffset { reach }, Some(bytes)) if distance.unsigned_abs() >= reach => {
                let bytes = build.binary(Opcode::LLVMAdd, bytes, build.constant(32, distance as u32 as u64));
                let address = build.advance(root, build.resize(bytes, 64), 1);
                *leader = Leader { address, constant, bytes: Some(bytes) };
                address
            }
            _ => build.advance(leader.address, build.constant(64, distance as u64), 1),
        })
    }

    /// The same access with an offset of 32 bits.
    fn lead(&mut self, access: Instruction<'m>, root: Value<'m>, old: Leader<'m>) -> Leader<'m> {
        let steps = Vec::from_iter(linear::steps_to(self.module, old.address));
        let variable = Vec::from_iter(steps.iter().filter(|step| step.index.as_signed().is_none()));
        let constant = |step: &linear::AddressStep<'_>| Some(step.index.as_signed()?.wrapping_mul(step.size as i64));
        let constant = steps.iter().filter_map(constant).fold(0, i64::wrapping_add);
        let Some(zeros) = variable.iter().map(|step| step.size.trailing_zeros()).min() else { return old };
        if constant.unsigned_abs() > MAX_CONSTANT || zeros >= 32 {
            return old;
        }
        let unit = if let Addressing::ScaledIndex = self.addressing { 1 << zeros } else { 1 };
        let Some(count) = self.narrowing.sum(variable.into_iter().rev(), unit) else { return old };
        self.builder.before(access, |build| match self.addressing {
            Addressing::ScaledIndex => {
                let start = build.advance(root, build.convert(Opcode::LLVMSExt, count, build.integer(64)), unit);
                Leader { address: build.advance(start, build.constant(64, constant as u64), 1), ..old }
            }
            Addressing::ByteOffset { .. } => {
                let bytes = build.binary(Opcode::LLVMAdd, count, build.constant(32, constant as u32 as u64));
                Leader { address: build.advance(root, build.resize(bytes, 64), 1), bytes: Some(bytes), ..old }
            }
        })
    }
}
