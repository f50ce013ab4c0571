//! `gpu-opt run`: compiles a whole program for the device that is there, and runs it.

use std::path::PathBuf;

use gpu_opt_runtime::mgpu;

use super::compiling::Compiling;
use super::console::{Console, Failure};
use super::devices::{self, DeviceArgs};
use super::passes::Passes;
use super::{files, host_program};
use crate::api::Session;
use crate::options::ProgramForm;

#[derive(clap::Args)]
pub struct RunArgs {
    /// MLIR text or bytecode; - is standard input
    #[arg(default_value = "-")]
    input: PathBuf,
    /// The function to call. If it returns an integer, anything but 0 is a failure
    #[arg(long, short, value_name = "NAME", default_value = "main")]
    entry: String,
    /// Take missing host functions from these libraries too
    #[arg(long, value_name = "FILE,…", value_delimiter = ',')]
    shared_libs: Vec<PathBuf>,
    #[command(flatten)]
    device: DeviceArgs,
    #[command(flatten)]
    compiling: Compiling,
    #[command(flatten)]
    passes: Passes,
}

pub fn run(args: &RunArgs, console: &Console) -> Result<(), Failure> {
    files::protect([&args.input].into_iter().chain(&args.shared_libs))?;
    let source = files::read(&args.input)?;
    let options = args.compiling.command_options()?;
    let session =
        Session::new(args.device.open(&args.compiling, console)?, options.program_form(ProgramForm::Bytecode))
            .pipeline(args.passes.pipeline()?);
    let outcome = session.compile(&source).and_then(|output| {
        console.show(&output.warnings, Some(&source));
        mgpu::use_device(session.device().clone());
        let console = console.detached();
        let source = source.clone();
        mgpu::show_failures_with(move |report| _ = devices::show(&Box::new(report.clone()).into(), &source, &console));
        host_program::run(&output.program, &args.entry, &args.shared_libs)
    });
    if let Err(error) = outcome {
        console.show(error.diagnostics(), Some(&source));
        return Err(Failure::Shown(error.kind()));
    }
    args.device.write_with_stats(Vec::new(), session.device(), console)
}
