//! Gives a module's variables their addresses and first values.

use std::collections::HashMap;
use std::sync::Arc;

use super::decoder::literal_bits;
use super::refusal;
use super::registers::Input;
use super::syntax::{Initial, Operand, Variable};
use super::types::Space;
use crate::limits::MAX_VARIABLES_SIZE;
use crate::memory::{Memory, Origin, Storage, window};
use crate::{Buffer, Result};

/// The addresses that are set aside for a module's constants, and the gap after each.
const CONSTANTS_SIZE: u64 = 16 << 20;
const CONSTANTS_GAP: u64 = 256;

/// What a name outside any function stands for, or that of a variable inside one.
#[derive(Clone, Copy)]
pub(super) struct Symbol {
    /// For a function, `Generic`.
    pub space: Space,
    /// Within that space.
    pub address: Input,
    pub size: u64,
}

/// A variable in workgroup memory. Its address depends on the kernel.
pub(super) struct SharedVariable {
    pub name: String,
    /// `None` for the dynamic memory.
    pub size: Option<u64>,
    pub alignment: u64,
}

pub(super) struct Variables {
    memory: Arc<Memory>,
    /// The generic address at which the `.const` space starts.
    pub constants: u64,
    constants_end: u64,
    total_size: u64,
    pub shared: Vec<SharedVariable>,
    /// By address.
    buffers: HashMap<u64, Buffer>,
}

pub(super) fn function_address(number: usize) -> u64 {
    window::CODE + number as u64
}

impl Variables {
    pub fn new(memory: &Arc<Memory>) -> Result<Self> {
        let constants = memory.reserve(CONSTANTS_SIZE)?;
        let memory = memory.clone();
        let shared = Vec::new();
        let buffers = HashMap::new();
        Ok(Self { memory, constants, constants_end: CONSTANTS_GAP, total_size: 0, shared, buffers })
    }

    pub fn constant_addresses(&self) -> std::ops::Range<u64> {
        self.constants..self.constants + CONSTANTS_SIZE
    }

    /// Makes room for a variable that is not on the stack.
    pub fn place(&mut self, variable: &Variable<'_>) -> Result<Symbol> {
        let Variable { name, line, space, alignment, .. } = *variable;
        let size = variable.size.unwrap_or((variable.initializer.len() * variable.ty.size()) as u64);
        self.total_size += size;
        if self.total_size > MAX_VARIABLES_SIZE {
            return Err(refusal(
                line,
                format!("the simulator holds at most {MAX_VARIABLES_SIZE} bytes of a module's variables"),
            ));
        }
        let (address, buffer) = match space {
            Space::Shared => {
                let fixed_size = (!variable.is_external).then_some(size);
                self.shared.push(SharedVariable { name: name.into(), size: fixed_size, alignment });
                return Ok(Symbol { space, address: Input::Shared(self.shared.len() as u32 - 1, 0), size });
            }
            _ if variable.is_external => return Err(refusal(line, format!("`{name}` is not defined in this module"))),
            Space::Global => {
                let buffer = self.memory.allocate(size, Origin::Variable(name.into()))?;
                (buffer.address(), buffer)
            }
            Space::Const => {
                let offset = self.constants_end.next_multiple_of(alignment.max(CONSTANTS_GAP));
                self.constants_end = offset + size + CONSTANTS_GAP;
                let storage = Storage::new(size as usize, 8, 0).filter(|_| self.constants_end <= CONSTANTS_SIZE);
                let storage =
                    storage.ok_or_else(|| refusal(line, format!("`{name}` does not fit in constant memory")))?;
                (offset, self.memory.adopt(self.constants + offset, size, Origin::Constant(name.into()), storage)?)
            }
            _ => return Err(refusal(line, format!("`{name}` cannot be declared here"))),
        };
        self.buffers.insert(buffer.address(), buffer);
        Ok(Symbol { space, address: Input::Constant(address), size })
    }

    /// Stores a variable's first values. `look_up` is given each name that they use.
    pub fn initialize(
        &self,
        variable: &Variable<'_>,
        symbol: Symbol,
        mut look_up: impl FnMut(&str) -> Option<Symbol>,
    ) -> Result<()> {
        if variable.initializer.is_empty() {
            return Ok(());
        }
        let size = variable.ty.size();
        let mut bytes = Vec::new();
        let unfit =
            || refusal(variable.line, format!("the simulator cannot read the first value of `{}`", variable.name));
        for initial in &variable.initializer {
            let value = self.evaluate(initial, variable, &mut look_up).ok_or_else(unfit)?;
            bytes.extend_from_slice(&u128::from(value).to_le_bytes()[..size]);
        }
        let buffer = self.generic_address(symbol).and_then(|address| self.buffers.get(&address));
        buffer.filter(|_| bytes.len() as u64 <= symbol.size).ok_or_else(unfit)?.allocation.write(0, &bytes);
        Ok(())
    }

    fn generic_address(&self, symbol: Symbol) -> Option<u64> {
        let Input::Constant(address) = symbol.address else { return None };
        Some(if symbol.space == Space::Const { self.constants + address } else { address })
    }

    fn evaluate(
        &self,
        initial: &Initial<'_>,
        variable: &Variable<'_>,
        look_up: &mut impl FnMut(&str) -> Option<Symbol>,
    ) -> Option<u64> {
        match initial {
            Initial::Value(Operand::Name(name, offset)) => {
                let Input::Constant(address) = look_up(name)?.address else { return None };
                Some(address.wrapping_add_signed(*offset))
            }
            Initial::Value(literal) => literal_bits(literal, variable.ty),
            Initial::Generic(name, offset) => Some(self.generic_address(look_up(name)?)?.wrapping_add_signed(*offset)),
            Initial::Byte(mask, inner) => {
                (self.evaluate(inner, variable, look_up)? & mask).checked_shr(mask.trailing_zeros())
            }
        }
    }
}
