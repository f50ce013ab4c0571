//! `gpu-opt run`: compiles a whole program for the device that is there, and runs it.

use std::path::PathBuf;

use gpu_opt::runtime::{Backend, Device, mgpu};
use gpu_opt::{Diagnostic, Error, Kind, ProgramForm, Session, Severity};

use crate::compiling::Compiling;
use crate::console::{Console, Failure};
use crate::{files, host_program};

#[derive(clap::Args)]
pub struct RunArgs {
    /// MLIR text or bytecode; - is standard input
    #[arg(default_value = "-")]
    input: PathBuf,
    /// Where kernels run; auto takes a GPU if there is one
    #[arg(long, value_name = "auto|cuda|hip|cpu", env = "GPU_OPT_DEVICE", default_value = "auto", value_parser = choice)]
    device: Choice,
    /// The function to call. If it returns an integer, anything but 0 is a failure
    #[arg(long, short, value_name = "NAME", default_value = "main")]
    entry: String,
    /// Take missing host functions from these libraries too
    #[arg(long, value_name = "FILE,…", value_delimiter = ',')]
    shared_libs: Vec<PathBuf>,
    #[command(flatten)]
    compiling: Compiling,
}

#[derive(Clone, Copy)]
struct Choice(Option<Backend>);

fn choice(name: &str) -> gpu_opt::runtime::Result<Choice> {
    (!matches!(name, "auto" | "")).then(|| name.parse()).transpose().map(Choice)
}

fn open(args: &RunArgs, console: &Console) -> Result<Device, Error> {
    let absent = |error: gpu_opt::runtime::Error| {
        Diagnostic::error(Kind::Device, error.to_string()).help("`--device=cpu` runs it without a GPU").into()
    };
    match args.device.0 {
        Some(backend) => Device::open(backend, 0).map_err(absent),
        None if args.compiling.targets().any(|target| target.starts_with("cpu")) => Ok(Device::cpu()),
        None => Ok(Device::first_gpu().unwrap_or_else(|error| {
            let notice = Diagnostic::new(Severity::Remark, Kind::Device, "kernels run on the CPU device");
            console.show(&[notice.note(error.to_string())], None);
            Device::cpu()
        })),
    }
}

pub fn run(args: &RunArgs, console: &Console) -> Result<(), Failure> {
    let (source, options) = (files::read(&args.input)?, args.compiling.options()?);
    let session = Session::new(open(args, console)?, options.program_form(ProgramForm::Bytecode));
    let outcome = session.compile(&source).and_then(|output| {
        console.show(&output.warnings, Some(&source));
        mgpu::use_device(session.device().clone());
        host_program::run(&output.program, &args.entry, &args.shared_libs)
    });
    outcome.map_err(|error| {
        console.show(error.diagnostics(), Some(&source));
        Failure::Shown(error.kind())
    })
}
