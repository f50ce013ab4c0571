//! The commands, for the executable and the Python package, and no part of the library's API.
//!
//! Only the code in this folder prints or exits.

mod args;
mod arguments;
mod back_ends;
mod budgets;
mod build_systems;
mod cache;
mod compile;
mod compiling;
mod console;
mod devices;
mod doctor;
mod drop_in;
mod expected;
mod files;
mod inspect;
mod invocation;
mod launch;
mod link;
mod linker_line;
mod npy;
mod object_files;
mod overwriting;
mod passes;
mod progress;
mod records;
mod results;
mod run;
mod settings;
mod signals;
mod stats;
mod version_script;

use std::ffi::OsString;

use clap::CommandFactory;
use gpu_opt_passes::Kind;

use self::args::{Args, Command};
use self::console::{Console, Failure};
pub use self::object_files::stage_writer;
pub use self::passes::Passes;
use crate::driver::Pipeline;

/// Passes are flags that clap does not know of, so this tool's own are added.
fn completions(shell: clap_complete::Shell) -> Result<(), Failure> {
    let passes =
        Pipeline::own_passes().map(|(name, summary)| clap::Arg::new(name).long(name).help(summary).num_args(0));
    let mut command = Args::command().args(passes);
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut command, "gpu-opt", &mut script);
    files::print(&script)
}

/// Runs the command line `words`, the first of which is the program, and ends the process.
pub fn main(words: impl IntoIterator<Item = OsString>) -> ! {
    let jobserver = build_systems::jobserver();
    let args = invocation::parse(words.into_iter());
    let console = Console::new(args.diagnostics, args.color);
    // A panic is contained, and then reported as an error like any other.
    std::panic::set_hook(Box::new(|_| {}));
    signals::report_own_faults();
    signals::ignore_file_size_signal();
    let outcome = match &args.command {
        Some(Command::Link(args)) => link::run(args, &console, jobserver),
        Some(Command::Run(args)) => run::run(args, &console),
        Some(Command::Launch(args)) => launch::run(args, &console),
        Some(Command::Inspect(args)) => inspect::run(args),
        Some(Command::Extract(args)) => inspect::extract(args),
        Some(Command::Doctor(args)) => doctor::run(args),
        Some(Command::Cache(args)) => cache::run(args),
        Some(Command::Completions { shell }) => completions(*shell),
        None => compile::run(&args, &console, jobserver),
    };
    signals::exit(match outcome.map_err(|failure| console.fail(failure)) {
        Ok(()) => 0,
        Err(Kind::Usage) => 2,
        Err(_) => 1,
    })
}
