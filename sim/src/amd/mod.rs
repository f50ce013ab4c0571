//! The front end for AMD's code objects. Each instruction's meaning is taken from AMD's manuals and LLVM's definitions.
//!
//! An object is placed in memory as an [`image`]. LLVM turns its machine code into text, which is the same across
//! generations where the encodings are not. Each instruction is decoded into a step by its family in [`isa`], and a
//! [`wave`] executes those for all its lanes at a time.

mod access;
mod decoder;
mod disassembler;
mod entry;
mod hostcall;
mod image;
mod isa;
mod lines;
mod loaded;
mod object;
mod operands;
mod operation;
mod program;
mod refusal;
mod registers;
mod running;
mod syntax;
mod target;
mod types;
mod waits;
mod wave;

pub(crate) use object::Object;
pub use target::models_amd_chip;
