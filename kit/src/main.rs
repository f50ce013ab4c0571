//! The program in the folder that `scripts/gpu-kit` builds. It runs the folder's programs on a GPU and on the
//! simulator, judges both, times the example kernels, and prints one table.

mod batch;
mod contents;
mod native;
mod table;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, bail};
use clap::Parser;
use gpu_opt_runtime::{Backend, Device};

use crate::contents::{Contents, Example};
use crate::table::Table;

/// Checks gpu-opt's programs on this machine's first GPU
#[derive(Parser)]
struct Arguments {
    /// `cuda`, `hip`, or `sim:CHIP` to try the kit itself
    #[arg(long)]
    device: Option<String>,
    /// Runs these programs in this process, as one of the kit's own workers
    #[arg(long, hide = true, num_args = 1..)]
    worker: Vec<PathBuf>,
}

fn main() -> ExitCode {
    let arguments = Arguments::parse();
    let outcome = if arguments.worker.is_empty() { check(arguments.device) } else { batch::work(&arguments.worker) };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

fn check(device_name: Option<String>) -> Result<()> {
    let device = device_name.as_deref().map_or_else(Device::first_gpu, Device::named)?;
    let device_name = device_name.unwrap_or_else(|| device.backend().to_string());
    let program = std::env::current_exe()?;
    let kit = program.parent().context("the kit is in no folder")?;
    let contents = contents_for(&device, kit)?;
    println!("{device:?}, with the programs for {}\n", contents.chip);

    let scratch = tempfile::tempdir()?;
    let folder = scratch.path();
    contents::unpack_runtime(kit, folder)?;
    let programs = contents.unpack_programs(folder)?;
    let (on_device, on_simulator) = std::thread::scope(|scope| {
        let simulation = scope.spawn(|| batch::run(folder, &format!("sim:{}", contents.chip), &programs));
        (batch::run(folder, &device_name, &programs), simulation.join())
    });
    let Ok(on_simulator) = on_simulator else { bail!("the simulator's run was lost") };

    let mut table = Table::default();
    for ((program, real), simulated) in contents.programs.iter().zip(on_device?).zip(on_simulator?) {
        table.add_program(program, &real, &simulated);
    }
    for example in &contents.examples {
        table.add_time(&example.program, time(&device, &contents, example));
    }
    print!("{table}");
    match table.faults() {
        0 => Ok(()),
        count => bail!("{count} of the checks failed"),
    }
}

/// The programs for the device's own chip, or else for the newest whose objects it loads.
fn contents_for(device: &Device, kit: &Path) -> Result<Contents> {
    let own = device.target().split(':').next().unwrap_or_default();
    let mut chips = contents::chips(kit)?;
    chips.sort_by_key(|chip| (chip.trim_end_matches('a') == own.trim_end_matches('a'), chip.len(), chip.clone()));
    for chip in chips.iter().rev() {
        if device.load(&contents::probe(kit, chip)?).is_ok() {
            return Contents::read(kit, chip);
        }
    }
    bail!(
        "{device:?} loads none of the kit's objects, which are for {}; build one with `scripts/gpu-kit {own}`",
        chips.join(", ")
    )
}

/// The mean time of a launch, in microseconds.
fn time(device: &Device, contents: &Contents, example: &Example) -> Result<f64> {
    let launches = if device.backend() == Backend::Simulator { 1 } else { 200 };
    let module = device.load(&contents.file(&example.object)?)?;
    let kernel = module.kernel(&example.kernel)?;
    let stream = device.stream()?;
    let mut buffers = Vec::new();
    let mut arguments = Vec::new();
    for input in &example.buffers {
        let buffer = stream.upload(&input.bytes)?;
        arguments.extend(buffer.memref(&input.shape));
        buffers.push(buffer);
    }
    let launch = || native::launch(&kernel, &stream, example, &arguments);
    launch()?;
    let start = stream.record()?;
    for _ in 0..launches {
        launch()?;
    }
    let end = stream.record()?;
    stream.synchronize()?;
    Ok(end.since(&start)?.as_secs_f64() * 1e6 / f64::from(launches))
}
