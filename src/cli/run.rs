//! `gpu-opt run`: compiles a whole program for the device that is there, and runs it.

#![allow(unsafe_code)]

use std::path::PathBuf;

use gpu_opt_passes::{Diagnostic, Error, Kind};
use gpu_opt_runtime::call::Returned;
use gpu_opt_runtime::{self as runtime};

use super::arguments::{Arrays, Word};
use super::compiling::Compiling;
use super::console::{Console, Failure};
use super::devices::{self, DeviceArgs};
use super::passes::Passes;
use super::{files, npy, results, signals};
use crate::api::{Session, device_diagnostic};

#[derive(clap::Args)]
pub struct RunArgs {
    /// MLIR text or bytecode; - is standard input
    #[arg(default_value = "-")]
    input: PathBuf,
    /// Its arguments. Each is FILE.npy for an array, or TYPE:VALUE as in i32:7 or f32:0.5
    #[arg(value_name = "ARG", value_parser = Word::parse)]
    arguments: Vec<Word>,
    /// Write its results to DIR/result0.npy and so on, and each array that it changed under its own name
    #[arg(long, value_name = "DIR")]
    out_dir: Option<PathBuf>,
    /// The function to call. If it takes nothing and returns one integer, anything but 0 is a failure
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
    let session = Session::new(args.device.open(&options, console)?, options)
        .pipeline(args.passes.pipeline()?)
        .shared_libraries(&args.shared_libs);
    let device = session.device();
    let show = |error: Error| devices::show(&error, &source, console);
    let on_device = |error: runtime::Error| show(device_diagnostic(&error, &source).into());

    let mut arrays = Arrays::read(&args.arguments, args.out_dir.as_deref())?;
    let program = session.add(&source).map_err(show)?;
    console.show(&program.warnings, Some(&source));
    let function = program.function(&args.entry).map_err(show)?;
    let parameters = function.prototype().signature().parameters();
    let before = arrays.snapshot(&args.arguments, parameters);
    let arguments = arrays.arguments(&args.arguments, parameters, device).map_err(on_device)?;
    signals::report_faults();
    // SAFETY: the arrays outlive the call, and running the user's program is what they asked for.
    let outcome = unsafe { function.call(&arguments) };
    let flushed = signals::flush_prints();
    let returned = match outcome {
        Ok(returned) => returned,
        Err(error) => {
            // After a fault, unloading might never end.
            std::mem::forget((function, program));
            return Err(show(error));
        }
    };
    drop((function, program));
    flushed?;
    arrays.fetch(device).map_err(on_device)?;
    arrays.keep_changed(&before);

    let mut outputs = Vec::new();
    for (number, result) in returned.iter().enumerate() {
        let array = results::on_host(result, device).map_err(on_device)?;
        if args.out_dir.is_some() {
            outputs.push((format!("result{number}.npy"), npy::file_of(&array)));
        } else if let ([Returned::Value(_)], [], Some(status)) =
            (&returned[..], &arguments[..], results::status(&array))
        {
            check_status(&args.entry, status)?;
        } else {
            files::print(results::text(&array).as_bytes())?;
        }
    }
    args.device.write_with_stats(arrays.into_outputs(outputs)?, device, console)
}

fn check_status(entry: &str, status: i128) -> Result<(), Failure> {
    if status != 0 {
        return Err(Diagnostic::error(Kind::Input, format!("`@{entry}` returned {status}")).into());
    }
    Ok(())
}
