//! The `gpu-opt` command. Only the code in this folder prints or exits.

mod args;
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
mod host_program;
mod inspect;
mod invocation;
mod kernel_arguments;
mod launch;
mod link;
mod linker_line;
mod npy;
mod object_files;
mod progress;
mod records;
mod run;
mod signals;
mod startup;
mod stats;
mod version_script;

use clap::CommandFactory;
use gpu_opt::{Kind, Pipeline};

use crate::args::{Args, Command};
use crate::console::{Console, Failure};
use crate::invocation::Invocation;

/// Passes are flags that clap does not know of, so this tool's own are added.
fn completions(shell: clap_complete::Shell) -> Result<(), Failure> {
    let passes =
        Pipeline::own_passes().map(|(name, summary)| clap::Arg::new(name).long(name).help(summary).num_args(0));
    let (mut command, mut script) = (Args::command().args(passes), Vec::new());
    clap_complete::generate(shell, &mut command, "gpu-opt", &mut script);
    files::print(&script)
}

fn main() {
    let jobserver = build_systems::jobserver();
    let invocation = Invocation::parse(std::env::args_os());
    let console = Console::new(invocation.args.diagnostics, invocation.args.color);
    // A panic is contained, and then reported as an error like any other.
    std::panic::set_hook(Box::new(|_| {}));
    signals::report_own_faults();
    signals::ignore_file_size_signal();
    let outcome = match &invocation.args.command {
        Some(Command::Link(args)) => link::run(args, &console, jobserver),
        Some(Command::Run(args)) => run::run(args, &console),
        Some(Command::Launch(args)) => launch::run(args, &console),
        Some(Command::Inspect(args)) => inspect::run(args),
        Some(Command::Extract(args)) => inspect::extract(args),
        Some(Command::Doctor(args)) => doctor::run(args),
        Some(Command::Cache(args)) => cache::run(args),
        Some(Command::Completions { shell }) => completions(*shell),
        None => compile::run(&invocation, &console, jobserver),
    };
    startup::exit(match outcome.map_err(|failure| console.fail(failure)) {
        Ok(()) => 0,
        Err(Kind::Usage) => 2,
        Err(_) => 1,
    })
}
