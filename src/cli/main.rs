//! The `gpu-opt` command. Only the code in this folder prints or exits.

mod args;
mod compile;
mod console;
mod doctor;
mod files;
mod signals;

use std::process::ExitCode;

use gpu_opt::Kind;

use crate::args::{Command, Invocation};
use crate::console::Console;

/// This also replaces `malloc`, in which LLVM spends much of its time.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    let invocation = Invocation::parse(std::env::args_os());
    let console = Console::new(&invocation.args);
    // A panic is contained, and then reported as an error like any other.
    std::panic::set_hook(Box::new(|_| {}));
    let outcome = match &invocation.args.command {
        Some(Command::Doctor(args)) => doctor::run(args),
        None => compile::run(&invocation, &console),
    };
    match outcome.map_err(|failure| console.fail(failure)) {
        Ok(()) => ExitCode::SUCCESS,
        Err(Kind::Usage) => ExitCode::from(2),
        Err(_) => ExitCode::FAILURE,
    }
}
