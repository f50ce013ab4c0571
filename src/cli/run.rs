//! `gpu-opt run`: compiles a whole program for the device that is there, and runs it.

#![allow(unsafe_code)]

use std::path::PathBuf;

use gpu_opt_objects::signature::{Argument, Dtype};
use gpu_opt_passes::{Diagnostic, Error, Kind};

use super::compiling::Compiling;
use super::console::{Console, Failure};
use super::devices::{self, DeviceArgs};
use super::passes::Passes;
use super::{files, signals};
use crate::api::Session;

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
    let options = args.compiling.options()?;
    let session = Session::new(args.device.open(&options, console)?, options).pipeline(args.passes.pipeline()?);
    let show = |error: Error| devices::show(&error, &source, console);

    let (program, warnings) = session.host_program(&source, &args.shared_libs).map_err(show)?;
    console.show(&warnings, Some(&source));
    signals::report_faults();
    // SAFETY: running the user's program is what they asked for.
    let outcome = unsafe { program.run(&args.entry) };
    let flushed = signals::flush_prints();
    match outcome {
        Ok(result) => {
            drop(program);
            flushed?;
            report(&args.entry, result)?;
        }
        Err(error) => {
            // After a fault, unloading might never end.
            std::mem::forget(program);
            return Err(show(error));
        }
    }
    args.device.write_with_stats(Vec::new(), session.device(), console)
}

/// Prints a float. An integer is a status.
fn report(entry: &str, result: Option<Argument>) -> Result<(), Failure> {
    let Some(Argument::Typed(dtype, mut bytes)) = result else { return Ok(()) };
    bytes.resize(8, 0);
    let bits = u64::from_le_bytes(bytes.try_into().unwrap_or_default());
    let status = match dtype {
        Dtype::Float(format) if format.bits == 32 => {
            return files::print(format!("{}\n", f32::from_bits(bits as u32)).as_bytes());
        }
        Dtype::Float(_) => return files::print(format!("{}\n", f64::from_bits(bits)).as_bytes()),
        Dtype::Signed(32) => (bits as i32).into(),
        _ => bits as i64,
    };
    if status == 0 {
        Ok(())
    } else {
        Err(Diagnostic::error(Kind::Input, format!("`@{entry}` returned {status}")).into())
    }
}
