//! A thread's private memory.

use super::Context;
use crate::limits::MAX_STACK_SIZE;
use crate::memory::little_endian;
use crate::unwritten::Word;
use crate::{Fault, Result};

/// The address of a stack's first byte. A stack grows upwards.
pub(crate) const STACK_START: u64 = 0x1000;

#[derive(Default)]
pub(super) struct Stack {
    bytes: Vec<u8>,
    unwritten: Vec<u8>,
}

impl Context<'_> {
    /// The first address past `lane`'s stack.
    pub fn stack_top(&mut self, lane: usize) -> u64 {
        STACK_START + self.own().stacks.get(lane).map_or(0, |stack| stack.bytes.len() as u64)
    }

    /// Grows or shrinks `lane`'s stack. What it gains is unwritten.
    pub fn set_stack_top(&mut self, lane: usize, top: u64) -> Result<()> {
        let size = top.wrapping_sub(STACK_START);
        if size > MAX_STACK_SIZE {
            let why = format!("stack overflow: a thread's stack holds at most {MAX_STACK_SIZE} bytes");
            return Err(self.fault(Fault::OutOfBounds, lane, why));
        }
        if top != self.stack_top(lane) {
            let stacks = &mut self.own().stacks;
            stacks.resize_with(stacks.len().max(lane + 1), Stack::default);
            stacks[lane].bytes.resize(size as usize, 0);
            stacks[lane].unwritten.resize(size as usize, u8::MAX);
        }
        Ok(())
    }

    /// Has all of `lane`'s stack count as unwritten.
    pub fn forget_stack(&mut self, lane: usize) {
        if let Some(stack) = self.own().stacks.get_mut(lane) {
            stack.unwritten.fill(u8::MAX);
        }
    }

    /// Where the stack has `size` bytes at a generic address.
    fn stack_range(&mut self, lane: usize, address: u64, size: usize, verb: &str) -> Result<std::ops::Range<usize>> {
        let offset = i64::from(address as u32) - STACK_START as i64;
        let end = self.stack_top(lane) - STACK_START;
        if offset < 0 || offset as u64 + size as u64 > end {
            let why = format!(
                "out of bounds: this {verb} {size} bytes at offset {offset} of the thread's stack ({end} bytes)"
            );
            return Err(self.fault(Fault::OutOfBounds, lane, why));
        }
        Ok(offset as usize..offset as usize + size)
    }

    pub(super) fn load_private(&mut self, lane: usize, address: u64, size: usize) -> Result<Word> {
        let range = self.stack_range(lane, address, size, "reads")?;
        let is_checked = self.checks.unwritten;
        let stack = &self.own().stacks[lane];
        let unwritten = if is_checked { little_endian(&stack.unwritten[range.clone()]) } else { 0 };
        Ok(Word { bits: little_endian(&stack.bytes[range]), unwritten })
    }

    pub(super) fn store_private(&mut self, lane: usize, address: u64, size: usize, word: Word) -> Result<()> {
        let range = self.stack_range(lane, address, size, "writes")?;
        let stack = &mut self.own().stacks[lane];
        stack.bytes[range.clone()].copy_from_slice(&word.bits.to_le_bytes()[..size]);
        stack.unwritten[range].copy_from_slice(&word.unwritten.to_le_bytes()[..size]);
        Ok(())
    }

    /// Copies within `lane`'s stack, as a call does with its arguments.
    pub fn copy_private(&mut self, lane: usize, to: u64, from: u64, size: usize) -> Result<()> {
        if size > 0 {
            let to = self.stack_range(lane, to, size, "writes")?;
            let from = self.stack_range(lane, from, size, "reads")?;
            let stack = &mut self.own().stacks[lane];
            stack.bytes.copy_within(from.clone(), to.start);
            stack.unwritten.copy_within(from, to.start);
        }
        Ok(())
    }
}
