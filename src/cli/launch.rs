//! `gpu-opt launch`: runs one kernel of an object or of MLIR on `.npy` files.

#![allow(unsafe_code)]

use std::path::PathBuf;

use gpu_opt_objects::signature::Signature;
use gpu_opt_passes::{Diagnostic, Error, Kind};
use gpu_opt_runtime::{self as runtime, Dispatch, Kernel};

use super::arguments::{Arrays, Word};
use super::compiling::Compiling;
use super::console::{Console, Failure, usage};
use super::devices::{self, DeviceArgs};
use super::passes::Passes;
use super::{files, signals};
use crate::api::{Program, Session, device_diagnostic};
use crate::source::Source;

#[derive(clap::Args)]
pub struct LaunchArgs {
    /// MLIR, PTX, or any object or bundle; - is standard input
    file: PathBuf,
    /// Each is FILE.npy for a buffer, TYPE:VALUE as in i32:7 or f32:0.5, map:32x32:FILE.npy for a tensor map, or null
    #[arg(value_name = "ARG", value_parser = Word::parse)]
    arguments: Vec<Word>,
    /// The kernel, if there are several
    #[arg(long, value_name = "NAME")]
    kernel: Option<String>,
    /// The blocks in the grid
    #[arg(long, value_name = "X[,Y,Z]", value_parser = sizes)]
    grid: [u32; 3],
    /// The threads in a block
    #[arg(long, value_name = "X[,Y,Z]", value_parser = sizes)]
    block: [u32; 3],
    /// The blocks in a cluster
    #[arg(long, value_name = "X[,Y,Z]", value_parser = sizes)]
    cluster: Option<[u32; 3]>,
    /// Dynamic shared memory for each block
    #[arg(long, value_name = "BYTES", default_value = "0")]
    shared: u32,
    /// Afterwards write each buffer to DIR, under its own name
    #[arg(long, value_name = "DIR")]
    out_dir: Option<PathBuf>,
    #[command(flatten)]
    device: DeviceArgs,
    #[command(flatten)]
    compiling: Compiling,
    #[command(flatten)]
    passes: Passes,
}

fn sizes(text: &str) -> Result<[u32; 3], &'static str> {
    let given: Result<Vec<u32>, _> = text.split(',').map(|size| size.trim().parse()).collect();
    let given = given.ok().filter(|given| given.len() <= 3).ok_or("give one to three whole numbers")?;
    Ok([0, 1, 2].map(|axis| given.get(axis).copied().unwrap_or(1)))
}

pub fn run(args: &LaunchArgs, console: &Console) -> Result<(), Failure> {
    files::protect([&args.file])?;
    let source = files::read(&args.file)?;
    let options = args.compiling.options()?;
    let session = Session::new(args.device.open(&options, console)?, options).pipeline(args.passes.pipeline()?);
    let show = |error: Error| devices::show(&error, &source, console);
    let on_device = |error: runtime::Error| show(device_diagnostic(&error, &source).into());

    let program = session.add(&source).map_err(show)?;
    console.show(&program.warnings, Some(&source));
    let kernel = choose(&program, args.kernel.as_deref())?;
    let mut arrays = Arrays::read(&args.arguments, args.out_dir.as_deref())?;
    let signature = signature_of(&kernel, &source, args.arguments.len());
    let parameters = signature.as_ref().map_or(&[][..], Signature::parameters);
    let arguments = arrays.arguments(&args.arguments, parameters, session.device()).map_err(on_device)?;
    let signature = signature.unwrap_or_else(|| Signature::of_arguments(&kernel.info().name, &arguments));
    let mut dispatch = Dispatch::new(args.grid, args.block).dynamic_shared_memory(args.shared);
    dispatch.cluster = args.cluster;

    let stream = session.device().stream().map_err(on_device)?;
    signals::report_faults();
    // SAFETY: the arrays outlive the wait, and running the user's kernel is what they asked for.
    let outcome = unsafe { kernel.call_as(&signature, &stream, &dispatch, &arguments) };
    let outcome = outcome.and_then(|()| stream.synchronize()).and_then(|()| arrays.fetch(session.device()));
    let flushed = signals::flush_prints();
    outcome.map_err(on_device)?;
    flushed?;
    args.device.write_with_stats(arrays.into_outputs(Vec::new())?, session.device(), console)
}

/// What the kernel takes, if its object says. An object's kernel can also be given each of its own arguments, as a driver
/// would be, and `count` tells which is meant.
fn signature_of(kernel: &Kernel, source: &Source, count: usize) -> Option<Signature> {
    let own = Signature::of_object(kernel.info()).ok()?;
    if gpu_opt_objects::is_object(source.bytes()) && own.parameters().len() == count {
        return Some(own);
    }
    kernel.signature().ok().cloned()
}

fn choose(program: &Program, name: Option<&str>) -> Result<Kernel, Failure> {
    let names = Vec::from_iter(
        program.modules.iter().flat_map(|(_, module)| &module.contents().kernels).map(|kernel| &*kernel.name),
    );
    match (name, &names[..]) {
        (Some(name), _) | (None, &[name]) => Ok(program.kernel(name)?),
        (None, []) => Err(Diagnostic::error(Kind::Input, "there is no kernel to launch").into()),
        (None, [first, second, ..]) => Err(usage(
            &format!("there are {} kernels, such as `{first}` and `{second}`", names.len()),
            "name one with `--kernel`",
        )),
    }
}
