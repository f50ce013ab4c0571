//! The options that several commands share.

use std::path::PathBuf;

use clap::builder::PossibleValuesParser;
use clap::value_parser;
use gpu_opt_objects::Promise;
use gpu_opt_passes::{Diagnostic, Kind};

use super::cache::CacheLocation;
use super::console::Failure;
use super::{files, object_files};
use crate::mends::MENDS;
use crate::options::{DeviceLibs, FpContract, Options};

/// The options that compiling takes, whatever is done with the result.
#[derive(clap::Args)]
pub struct Compiling {
    /// Compile for these chips, in place of the attached targets
    #[arg(long, value_name = "CHIP,…")]
    target: Vec<String>,
    /// Optimization level [default: 2]
    #[arg(short = 'O', value_name = "0..3", value_parser = value_parser!(u8).range(0..=3))]
    opt_level: Option<u8>,
    /// LLVM's passes, in opt's syntax, in place of the level's
    #[arg(long, value_name = "TEXT")]
    llvm_passes: Option<String>,
    /// Add line tables, for the simulator and for profilers
    #[arg(short = 'g')]
    line_tables: bool,
    /// Threads to use [default: one for each core]
    #[arg(short, long, value_name = "N")]
    pub jobs: Option<usize>,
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
    #[command(flatten)]
    tuning: Tuning,
    /// Write what each stage makes to files in DIR
    #[arg(long, value_name = "DIR")]
    save_temps: Option<PathBuf>,
    /// Make warnings errors
    #[arg(long)]
    deny_warnings: bool,
    /// Turn off these workarounds of LLVM's and MLIR's faults
    #[arg(long, hide = true, value_name = "NAME,…", value_delimiter = ',', value_parser = mend_names())]
    without_mend: Vec<String>,
}

fn mend_names() -> PossibleValuesParser {
    PossibleValuesParser::new(MENDS.iter().map(|mend| mend.name))
}

#[derive(clap::Args)]
struct Tuning {
    /// Whether a multiply and an add may be fused [default: off]
    #[arg(long, value_name = "off|fast")]
    fp_contract: Option<FpContract>,
    /// Compute floats faster and less exactly, with the vendors' fast flags
    #[arg(long)]
    fast_math: bool,
    /// Let products of f32 matrices round their factors to tf32
    #[arg(long)]
    allow_tf32: bool,
    /// Rely on these promises: aligned, noalias, device-atomics
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    assume: Vec<Promise>,
    /// The most vector registers for each thread
    #[arg(long, value_name = "N")]
    max_registers: Option<u32>,
    /// AMD: limit registers so that N waves fit on each SIMD
    #[arg(long, value_name = "N")]
    waves_per_eu: Option<u32>,
    /// AMD: start each wave with the first arguments in registers
    #[arg(long)]
    preload_arguments: bool,
}

impl Tuning {
    fn add_to(&self, mut options: Options) -> gpu_opt_passes::Result<Options> {
        if self.fast_math && self.fp_contract == Some(FpContract::Off) {
            let error = Diagnostic::error(Kind::Usage, "`--fast-math` fuses what `--fp-contract=off` keeps apart");
            return Err(error.help("leave out one of them").into());
        }
        options = self.assume.iter().copied().fold(options, Options::assume);
        options = self.fp_contract.into_iter().fold(options, Options::fp_contract);
        options = self.max_registers.into_iter().fold(options, Options::max_registers);
        options = self.waves_per_eu.into_iter().fold(options, Options::waves_per_eu);
        Ok(options.fast_math(self.fast_math).allow_tf32(self.allow_tf32).preload_arguments(self.preload_arguments))
    }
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

    /// The options for a command, which from then on writes to none of the files that they link.
    pub fn command_options(&self) -> Result<Options, Failure> {
        files::protect(&self.link)?;
        Ok(self.options()?)
    }

    pub fn options(&self) -> gpu_opt_passes::Result<Options> {
        let mut options = self.targets().fold(self.toolkits.options(), Options::target);
        options = self.link.iter().fold(options, Options::link_file);
        options = self.opt_level.into_iter().fold(options, Options::opt_level);
        options = self.llvm_passes.iter().fold(options, Options::llvm_passes);
        options = self.jobs.into_iter().fold(options, Options::jobs);
        options = self.code_object_version.into_iter().fold(options, Options::code_object_version);
        options = self.index_bitwidth.into_iter().fold(options, Options::index_bitwidth);
        options = self.subgroup_size.into_iter().fold(options, Options::subgroup_size);
        if let Some(folder) = &self.save_temps {
            options = options.save_stages(object_files::stage_writer(folder)?);
        }
        for name in &self.without_mend {
            options = options.without_mend(name);
        }
        options = self.cache.open()?.into_iter().fold(options, Options::cache);
        Ok(self
            .tuning
            .add_to(options)?
            .device_libs(self.device_libs.clone())
            .line_tables(self.line_tables)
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
