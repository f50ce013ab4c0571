//! The commands, and the options of the main one.

use std::path::PathBuf;

use clap::{Parser, Subcommand, ValueEnum};

use super::cache::CacheArgs;
use super::compiling::Compiling;
use super::console::DiagnosticForm;
use super::doctor::DoctorArgs;
use super::drop_in::DropIn;
use super::inspect::{ExtractArgs, InspectArgs};
use super::launch::LaunchArgs;
use super::link::LinkArgs;
use super::passes::Passes;
use super::records::Records;
use super::run::RunArgs;
use super::settings::{Flags, OutputGroup};

const EXAMPLES: &str = "\
As in mlir-opt, any pass is a flag, run in the order given. Its other flags are taken too:
--split-input-file, --verify-diagnostics, --allow-unregistered-dialect, --emit-bytecode, and
--mlir-* for printing, eliding, threading and timing.

Examples:
  gpu-opt in.mlir --target=gfx942,sm_90a -o out.mlir --report
  gpu-opt in.mlir --target=gfx1100 --emit=object --out-dir=build
  gpu-opt in.mlir --gpu-compile       (for the targets attached to each gpu.module)";

/// Compiles MLIR with GPU kernels to AMD and NVIDIA objects
#[derive(Parser)]
#[command(name = "gpu-opt", version, after_help = EXAMPLES, args_conflicts_with_subcommands = true, args_override_self = true)]
#[command(disable_help_subcommand = true, max_term_width = 120)]
pub struct Args {
    #[command(subcommand)]
    pub command: Option<Command>,
    /// MLIR text or bytecode; - is standard input
    #[arg(default_value = "-")]
    pub input: PathBuf,
    /// What to write
    #[arg(long, value_enum, value_name = "KIND", default_value = "mlir")]
    pub emit: Emit,
    /// Write to this file, and not to standard output
    #[arg(short, value_name = "FILE")]
    pub output: Option<PathBuf>,
    /// Write each object to DIR/MODULE.CHIP.EXT
    #[arg(long, value_name = "DIR")]
    pub out_dir: Option<PathBuf>,
    #[command(flatten)]
    pub form: Flags<OutputGroup>,
    #[command(flatten)]
    pub records: Records,
    #[command(flatten)]
    pub compiling: Compiling,
    /// The form of errors and warnings
    #[arg(long, value_enum, value_name = "FORM", default_value = "human", global = true)]
    pub diagnostics: DiagnosticForm,
    /// When to colour them
    #[arg(long, value_enum, value_name = "WHEN", default_value = "auto", global = true)]
    pub color: clap::ColorChoice,
    #[command(flatten)]
    pub passes: Passes,
    /// Show the passes that were chosen
    #[arg(long, help_heading = "Passes")]
    pub dump_pass_pipeline: bool,
    /// List this tool's passes, and then MLIR's
    #[arg(long, help_heading = "Passes")]
    pub list_passes: bool,
    /// List the chips that --target takes
    #[arg(long)]
    pub list_targets: bool,
    #[command(flatten)]
    pub drop_in: DropIn,
}

#[derive(Subcommand)]
pub enum Command {
    /// Link LLVM bitcode and rlibs into a GPU object; also the command gpu-link
    Link(Box<LinkArgs>),
    /// Compile a whole program and run it, on a GPU, the simulator or the CPU
    Run(Box<RunArgs>),
    /// Launch one kernel of an object or of MLIR on .npy files
    Launch(Box<LaunchArgs>),
    /// Show the kernels in an object, a bundle, a host's file or a gpu.binary
    Inspect(InspectArgs),
    /// Write each object in such a file as a file of its own
    Extract(ExtractArgs),
    /// Show the toolkits and devices that were found, and where they were sought
    Doctor(DoctorArgs),
    /// Count or remove what a cache holds
    Cache(CacheArgs),
    /// Write a script that completes this command in a shell
    Completions { shell: clap_complete::Shell },
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Emit {
    Mlir,
    Bytecode,
    Object,
    Asm,
    Llvm,
    Bundle,
    HostObject,
    Plan,
}
