//! The command line: this tool's options through clap, and any pass as a flag, as `mlir-opt` takes them.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use clap::error::ErrorKind;
use clap::{ArgAction, CommandFactory, Parser, Subcommand, ValueEnum, value_parser};
use gpu_opt::{DeviceLibs, Options, Payload, Pipeline};

use crate::cache::{CacheArgs, CacheLocation};
use crate::console::Failure;
use crate::inspect::{ExtractArgs, InspectArgs};
use crate::link::LinkArgs;
use crate::linker_line;
use crate::records::Records;
use crate::run::RunArgs;

const EXAMPLES: &str = "\
Any MLIR pass is a flag, run in the order given; --list-passes shows this tool's own.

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
    /// List this tool's passes
    #[arg(long, help_heading = "Passes")]
    pub list_passes: bool,
    /// List the chips that --target takes
    #[arg(long)]
    pub list_targets: bool,
    /// Treat each part between `// -----` lines as a file
    #[arg(long, help_heading = "As in mlir-opt")]
    pub split_input_file: bool,
    /// Accept dialects that MLIR does not know
    #[arg(long, help_heading = "As in mlir-opt")]
    allow_unregistered_dialect: bool,
    /// Print operations in the generic form
    #[arg(long, help_heading = "As in mlir-opt")]
    mlir_print_op_generic: bool,
    /// Print locations
    #[arg(long, help_heading = "As in mlir-opt")]
    mlir_print_debuginfo: bool,
    /// Print without aliases
    #[arg(long, help_heading = "As in mlir-opt")]
    mlir_print_local_scope: bool,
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

pub struct Invocation {
    pub args: Args,
    /// Each pass flag's name and options, in order.
    pub passes: Vec<(String, String)>,
}

impl Invocation {
    /// Exits with status 2 on a mistake, and 0 after `--help`.
    pub fn parse(words: impl Iterator<Item = OsString>) -> Self {
        let command = Args::command();
        let option = |name: &str| {
            command.get_arguments().find(|arg| {
                arg.get_long() == Some(name) || arg.get_short().is_some_and(|short| name.chars().eq([short]))
            })
        };
        let (mut rest, mut passes, mut words) = (Vec::new(), Vec::new(), words.peekable());
        rest.extend(words.next());
        let is_linker =
            rest.iter().any(|program| Path::new(program).file_name().is_some_and(|name| name == "gpu-link"));
        if is_linker || words.next_if(|word| word == "link").is_some() {
            let refuse = |why| Args::command().error(ErrorKind::InvalidValue, why).exit();
            rest = ["gpu-opt", "link"].map(OsString::from).into();
            rest.extend(linker_line::translate(words.by_ref().collect()).unwrap_or_else(refuse));
        }
        if words.peek().and_then(|word| command.find_subcommand(word)).is_some() {
            rest.extend(words.by_ref());
        }
        while let Some(word) = words.next() {
            let Some(flag) = word.to_str().and_then(|text| text.strip_prefix("--").or(text.strip_prefix('-'))) else {
                rest.push(word);
                continue;
            };
            let (name, value) = flag.split_once('=').map_or((flag, None), |(name, value)| (name, Some(value)));
            if word == "--" {
                rest.extend([word].into_iter().chain(words.by_ref()));
            } else if let Some(arg) = option(name) {
                // LLVM's tools take a long option with one dash too.
                rest.push(if name.len() > 1 { format!("--{flag}").into() } else { word.clone() });
                let takes_next =
                    matches!(arg.get_action(), ArgAction::Set | ArgAction::Append) && !arg.is_require_equals_set();
                rest.extend((takes_next && value.is_none()).then(|| words.next()).flatten());
            } else if name.len() > 2 && !matches!(name, "help" | "version") && Pipeline::knows(name) {
                passes.push((name.to_owned(), value.unwrap_or_default().to_owned()));
            } else {
                rest.push(word);
            }
        }
        Self { args: Args::parse_from(rest), passes }
    }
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
        options = self.cache.open()?.into_iter().fold(options, Options::cache);
        Ok(options
            .device_libs(self.device_libs.clone())
            .bare_pointers(self.bare_pointers)
            .deny_warnings(self.deny_warnings))
    }
}

impl Args {
    /// The options that do not depend on what is emitted.
    pub fn options(&self) -> Result<Options, Failure> {
        Ok(self
            .compiling
            .options()?
            .allow_unregistered_dialects(self.allow_unregistered_dialect)
            .print_generic(self.mlir_print_op_generic)
            .print_locations(self.mlir_print_debuginfo)
            .print_local_scope(self.mlir_print_local_scope))
    }
}

fn subgroup_size(text: &str) -> Result<u32, &'static str> {
    text.parse().ok().filter(|lanes| matches!(lanes, 32 | 64)).ok_or("it must be 32 or 64")
}

/// A whole attribute, which has commas of its own, is one target.
fn split_targets(list: &str) -> Vec<&str> {
    if list.starts_with('#') { vec![list] } else { list.split(',').map(str::trim).collect() }
}
