//! What a launch says of a thread that was stopped.

use std::fmt;

use super::stacks::STACK_SIZE;
use crate::traps::Trap;

impl fmt::Display for Trap {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::StackOverflow => write!(
                f,
                "had a stack overflow: a thread has {} KiB for its calls and its `memref.alloca`s",
                STACK_SIZE >> 10
            ),
            Self::Access(address) => {
                write!(
                    f,
                    "stopped on an access to memory that is not its own, at {address:#x}; the simulator finds the line"
                )
            }
            Self::Division => f.write_str("stopped on an integer division by zero, or one that overflowed"),
            Self::Abort => f.write_str("aborted"),
            Self::Instruction => f.write_str("stopped on a trap"),
            Self::Interrupted => f.write_str("was interrupted"),
        }
    }
}
