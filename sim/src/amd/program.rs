//! An object's machine code, decoded for one wave size.

use std::sync::Arc;

use super::decoder::{Step, Surroundings};
use super::disassembler::Disassembler;
use super::image::Image;
use super::isa::{self, BearingOnSwaps};
use super::lines::Lines;
use super::refusal::refusal;
use super::target::Target;
use crate::Result;
use crate::limits::MAX_INSTRUCTIONS;
use crate::memory::little_endian;
use crate::stats::Class;

/// How many instructions may lie between a load and the compare-and-swap that it is for.
const LOOP_LENGTH: usize = 200;

pub(super) struct Instruction {
    pub step: Step,
    pub class: Class,
    pub text: String,
}

pub(super) struct Program {
    pub target: Target,
    /// The last is past the end of the code, and is a fault to reach.
    pub code: Vec<Instruction>,
    /// Where each instruction is in the object.
    pub addresses: Arc<[u64]>,
}

/// Each instruction's text and offset. A word that is no instruction may be padding, and is a fault only to reach.
fn disassemble(code: &[u8], target: Target) -> Result<Vec<(String, usize)>> {
    let disassembler = Disassembler::new(target);
    let mut disassembler = disassembler.ok_or_else(|| refusal(format!("LLVM cannot read code for {}", target.chip)))?;
    let mut texts = Vec::new();
    let mut offset = 0;
    while offset < code.len() {
        if texts.len() == MAX_INSTRUCTIONS {
            return Err(refusal(format!("the simulator takes at most {MAX_INSTRUCTIONS} instructions")));
        }
        let (text, size) = disassembler.read(&code[offset..]).unwrap_or((isa::ILLEGAL.into(), 4));
        texts.push((text, offset));
        offset += size;
    }
    texts.push((isa::ILLEGAL.into(), offset));
    Ok(texts)
}

impl Program {
    pub fn decode(image: &Image, lines: &Lines, target: Target) -> Result<Self> {
        let texts = disassemble(&image.code, target)?;
        let has_atomics = texts.iter().any(|(text, _)| isa::is_global_atomic(text));
        let addresses = texts.iter().map(|&(_, offset)| image.code_start + offset as u64).collect();
        let mut code = Vec::new();
        let mut next_offset = image.code.len();
        let mut swap_distance = LOOP_LENGTH;
        for (text, offset) in texts.into_iter().rev() {
            swap_distance = match isa::bearing_on_swaps(&text) {
                BearingOnSwaps::Swap => 0,
                BearingOnSwaps::Separates => LOOP_LENGTH,
                BearingOnSwaps::Neutral => swap_distance + 1,
            };
            let around = Surroundings {
                target,
                encoding: image.code.get(offset..offset + 4).map_or(0, little_endian) as u32,
                next_address: image.base + image.code_start + next_offset as u64,
                precedes_swap: swap_distance < LOOP_LENGTH,
                has_atomics,
            };
            let address = image.code_start + offset as u64;
            let Some((class, step)) = isa::decode(&text, around) else {
                return Err(refusal(format!("the simulator does not model the instruction `{text}`"))
                    .at(lines.position(address)));
            };
            code.push(Instruction { step, class, text });
            next_offset = offset;
        }
        code.reverse();
        Ok(Self { target, code, addresses })
    }
}
