//! The commands, and the options that they share.

use std::path::PathBuf;

use clap::{Parser, Subcommand, ValueEnum, value_parser};
use gpu_opt::{DeviceLibs, Options, Payload};

use crate::cache::{CacheArgs, CacheLocation};
use crate::console::Failure;
use crate::drop_in::DropIn;
use crate::inspect::{ExtractArgs, InspectArgs};
use crate::link::LinkArgs;
use crate::object_files;
use crate::records::Records;
use crate::run::RunArgs;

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
    /// The payload in the IR: llvm, isa, bin or fatbin [default: fatbin]
    #[arg(long)]
    pub format: Option<Payload>,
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
    /// Run this pipeline, as in builtin.module(gpu.module(cse),gpu-compile)
    #[arg(long, short, value_name = "TEXT", help_heading = "Passes")]
    pub pass_pipeline: Option<String>,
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

/// The options that compiling takes, whatever is done with the result.
#[derive(clap::Args)]
pub struct Compiling {
    /// Compile for these chips, in place of the attached targets
    #[arg(long, value_name = "CHIP,…")]
    target: Vec<String>,
    /// Optimization level [default: 2]
    #[arg(short = 'O', value_name = "0..3", value_parser = value_parser!(u8).range(0..=3))]
    opt_level: Option<u8>,
    /// Threads to use [default: one for each core]
    #[arg(short, long, value_name = "N")]
    jobs: Option<usize>,
    /// Take missing definitions from this LLVM bitcode
    #[arg(long, value_name = "FILE")]
    link: Vec<PathBuf>,
    /// AMD's code object version [default: 6]
    #[arg(long, value_name = "4|5|6", value_parser = value_parser!(u32).range(4..=6))]
    code_object_version: Option<u32>,
    /// AMD's device libraries: auto, none, or a list of ocml, ockl, hip, opencl
    #[arg(long, value_name = "LIST", default_value = "auto")]
    device_libs: DeviceLibs,
    #[command(flatten)]
    toolkits: Toolkits,
    #[command(flatten)]
    cache: CacheLocation,
    /// Pass each memref to a kernel as one pointer
    #[arg(long)]
    bare_pointers: bool,
    /// The width of index in kernels and their launches
    #[arg(long, value_name = "32|64")]
    index_bitwidth: Option<u32>,
    /// The lanes in a subgroup, where the chip has a choice
    #[arg(long, value_name = "32|64", value_parser = subgroup_size)]
    subgroup_size: Option<u32>,
    /// Write what each stage makes to files in DIR
    #[arg(long, value_name = "DIR")]
    save_temps: Option<PathBuf>,
    /// Make warnings errors
    #[arg(long)]
    deny_warnings: bool,
}

#[derive(clap::Args)]
pub struct Toolkits {
    /// Take AMD's device libraries from here only
    #[arg(long, value_name = "DIR")]
    rocm_path: Option<PathBuf>,
    /// Take NVIDIA's tools from here only
    #[arg(long, value_name = "DIR")]
    cuda_path: Option<PathBuf>,
}

#[derive(Subcommand)]
pub enum Command {
    /// Link LLVM bitcode and rlibs into a GPU object; also the command gpu-link
    Link(Box<LinkArgs>),
    /// Compile a whole program and run it, on a GPU or on the CPU
    Run(Box<RunArgs>),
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

#[derive(clap::Args)]
pub struct DoctorArgs {
    #[command(flatten)]
    pub toolkits: Toolkits,
    /// Write JSON
    #[arg(long)]
    pub json: bool,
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
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum DiagnosticForm {
    Human,
    Json,
}

impl Toolkits {
    pub fn options(&self) -> Options {
        let options = self.rocm_path.iter().fold(Options::new(), Options::rocm_path);
        self.cuda_path.iter().fold(options, Options::cuda_path)
    }
}

impl Compiling {
    pub fn targets(&self) -> impl Iterator<Item = &str> {
        self.target.iter().flat_map(|list| split_targets(list))
    }

    pub fn options(&self) -> Result<Options, Failure> {
        let mut options = self.targets().fold(self.toolkits.options(), Options::target);
        options = self.link.iter().fold(options, Options::link_file);
        options = self.opt_level.into_iter().fold(options, Options::opt_level);
        options = self.jobs.into_iter().fold(options, Options::jobs);
        options = self.code_object_version.into_iter().fold(options, Options::code_object_version);
        options = self.index_bitwidth.into_iter().fold(options, Options::index_bitwidth);
        options = self.subgroup_size.into_iter().fold(options, Options::subgroup_size);
        if let Some(folder) = &self.save_temps {
            options = options.save_stages(object_files::stage_writer(folder)?);
        }
        options = self.cache.open()?.into_iter().fold(options, Options::cache);
        Ok(options
            .device_libs(self.device_libs.clone())
            .bare_pointers(self.bare_pointers)
            .deny_warnings(self.deny_warnings))
    }
}

fn subgroup_size(text: &str) -> Result<u32, &'static str> {
    text.parse().ok().filter(|lanes| matches!(lanes, 32 | 64)).ok_or("it must be 32 or 64")
}

/// A whole attribute, which has commas of its own, is one target.
fn split_targets(list: &str) -> Vec<&str> {
    if list.starts_with('#') { vec![list] } else { list.split(',').map(str::trim).collect() }
}
