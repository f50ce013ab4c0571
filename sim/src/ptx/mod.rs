//! The front end for PTX, from sm_75 to sm_121a. Each instruction's meaning is taken from NVIDIA's PTX manual.
//!
//! Text is parsed into [`syntax`], each instruction is decoded into steps by its family in [`isa`], and a [`warp`]
//! executes those for its 32 lanes at a time.

mod calls;
mod decoder;
mod detours;
mod entry;
mod function;
mod instruction;
mod isa;
mod lexer;
mod meetings;
mod order;
mod parser;
mod program;
mod registers;
mod special;
mod syntax;
mod tensor_map;
mod types;
mod variables;
mod warp;

use entry::Entry;
pub(crate) use program::Program;
pub use tensor_map::encode_tensor_map;

use crate::{Fault, Position, Report};

/// The refusal of a module, at a line of its text.
fn refusal(line: u32, why: impl Into<String>) -> Box<Report> {
    Report::new(Fault::Refused, why).at(Position::in_object(line))
}
