//! The options that choose where kernels run, and what a device has to say afterwards.

use std::path::{Path, PathBuf};

use gpu_opt_passes::{Diagnostic, Error, Kind, Severity};
use gpu_opt_runtime as runtime;
use gpu_opt_runtime::sim::Checks;
use gpu_opt_runtime::{Backend, Device, Simulator};

use super::console::{Console, Failure, usage};
use super::files::{self, Outgoing};
use super::stats;
use crate::options::Options;
use crate::source::Source;

#[derive(clap::Args)]
pub struct DeviceArgs {
    /// Where kernels run; auto takes a GPU if there is one
    #[arg(long, value_name = "auto|cuda|hip|cpu|sim:CHIP", env = "GPU_OPT_DEVICE", default_value = "auto", value_parser = choice)]
    device: Choice,
    /// What the simulator looks for: all, none, or a list of races, unwritten, waits, promises, source
    #[arg(long, value_name = "LIST", env = "GPU_OPT_SIM_CHECKS", default_value = "all", value_parser = checks)]
    sim_checks: Checks,
    /// Show what the simulator counted, or write it as JSON
    #[arg(long, value_name = "FILE", num_args = 0..=1, require_equals = true)]
    stats: Option<Option<PathBuf>>,
}

#[derive(Clone)]
enum Choice {
    Auto,
    First(Backend),
    Simulator(Simulator),
}

fn choice(name: &str) -> runtime::Result<Choice> {
    match Simulator::named(name) {
        Some(simulator) => Ok(Choice::Simulator(simulator)),
        None if matches!(name, "auto" | "") => Ok(Choice::Auto),
        None => name.parse().map(Choice::First),
    }
}

/// An empty variable counts as unset.
fn checks(list: &str) -> Result<Checks, String> {
    if list.is_empty() { Ok(Checks::ALL) } else { list.parse() }
}

impl DeviceArgs {
    pub fn open(&self, options: &Options, console: &Console) -> Result<Device, Failure> {
        let absent =
            |error: runtime::Error, help: &str| Diagnostic::error(Kind::Device, error.to_string()).help(help).into();
        match &self.device {
            Choice::Simulator(simulator) => {
                let simulator = simulator.clone().checks(self.sim_checks).stats(self.stats.is_some());
                simulator.open().map_err(|error| absent(error, "name a chip, as in `--device=sim:sm_80`"))
            }
            _ if self.stats.is_some() => Err(usage("only the simulator has `--stats`", "add `--device=sim:CHIP`")),
            Choice::First(backend) => {
                Device::open(*backend, 0).map_err(|error| absent(error, "`--device=cpu` runs it without a GPU"))
            }
            Choice::Auto if options.program.targets.iter().any(|target| target.starts_with("cpu")) => Ok(Device::cpu()),
            Choice::Auto => Ok(Device::first_gpu().unwrap_or_else(|error| {
                let notice = Diagnostic::new(Severity::Remark, Kind::Device, "kernels run on the CPU device");
                console.show(&[notice.note(error.to_string())], None);
                Device::cpu()
            })),
        }
    }

    /// Writes `outputs`, and shows or writes what the simulator counted if that was asked for.
    pub fn write_with_stats(
        &self,
        mut outputs: Vec<Outgoing>,
        device: &Device,
        console: &Console,
    ) -> Result<(), Failure> {
        if let Some(Some(path)) = &self.stats {
            outputs.push(Outgoing::new(path.clone(), stats::json(device).into()));
        }
        files::write_all(&outputs)?;
        if self.stats == Some(None) {
            console.print(&stats::text(&device.stats()));
        }
        Ok(())
    }
}

/// Shows an error. A device's has its lines quoted from `input`, or from the file that the object's line tables name.
pub fn show(error: &Error, input: &Source, console: &Console) -> Failure {
    let location = error.diagnostics().last().and_then(|diagnostic| diagnostic.location.as_ref());
    let other_file = location
        .map(|location| &location.file)
        .filter(|file| error.kind() == Kind::Device && *file != input.name() && Path::new(file).is_file());
    let other = other_file.and_then(|file| Source::read(file).ok());
    console.show(error.diagnostics(), Some(other.as_ref().unwrap_or(input)));
    Failure::Shown(error.kind())
}
