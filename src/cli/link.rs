//! `gpu-link`: links bitcode and rlibs, and writes what was asked for.

use std::path::{Path, PathBuf};
use std::time::Instant;

use clap::ValueEnum;
use gpu_opt_objects::Format;
use gpu_opt_passes::{Diagnostic, Kind};

use super::build_systems::share_jobs;
use super::compiling::Compiling;
use super::console::{Console, Failure, usage};
use super::files::{self, Outgoing};
use super::records::Records;
use super::version_script;
use crate::api::Compiler;
use crate::link::Link;
use crate::options::Payload;
use crate::source::Source;
use crate::target::Object;

const EXAMPLES: &str = "\
rustc's own flags for its nvptx64 and amdgcn linkers, the old ptx-linker's, and @FILE are taken too.

Examples:
  gpu-link kernels.bc libmath.a --arch=sm_80 -o kernels.ptx
  RUSTFLAGS='-Clinker=gpu-link -Ctarget-cpu=sm_80' cargo build --target nvptx64-nvidia-cuda";

const TARGET_HELP: &str = "The chips [default: the one that the code was built for]";

#[derive(clap::Args)]
#[command(bin_name = "gpu-link", display_name = "gpu-link", version, after_help = EXAMPLES, args_override_self = true)]
#[command(mut_arg("bare-pointers", |flag| flag.hide(true)), mut_arg("index-bitwidth", |flag| flag.hide(true)))]
#[command(mut_arg("target", |flag| flag.short('a').visible_alias("arch").help(TARGET_HELP)))]
pub struct LinkArgs {
    /// LLVM bitcode or text, rlibs, archives, and AMD's relocatable objects
    #[arg(required = true)]
    inputs: Vec<PathBuf>,
    /// Write to this file; - is standard output
    #[arg(short, value_name = "FILE")]
    output: PathBuf,
    /// What to write; the second and later go beside the first [default: by the output's extension, or else object]
    #[arg(long, short, value_enum, value_name = "KIND,…", value_delimiter = ',')]
    emit: Vec<Emit>,
    /// Keep this symbol besides the kernels; * matches anything
    #[arg(long, value_name = "NAME")]
    export_symbol: Vec<String>,
    /// Keep the symbols that this file makes global
    #[arg(long, value_name = "FILE")]
    version_script: Vec<PathBuf>,
    /// The chip, if nothing else names one
    #[arg(long, value_name = "CHIP")]
    fallback_arch: Option<String>,
    /// Link libNAME.a or libNAME.rlib
    #[arg(short, value_name = "NAME")]
    libraries: Vec<String>,
    /// Seek those here
    #[arg(short = 'L', value_name = "DIR")]
    folders: Vec<PathBuf>,
    #[arg(long, hide = true)]
    target_cpu: Option<String>,
    #[arg(long, hide = true, value_delimiter = ',', allow_hyphen_values = true)]
    target_feature: Vec<String>,
    /// The inputs name theirs, which is what counts.
    #[arg(long, hide = true)]
    triple: Option<String>,
    #[command(flatten)]
    compiling: Compiling,
    #[command(flatten)]
    records: Records,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Emit {
    /// An hsaco or a cubin
    Object,
    /// AMD assembly or PTX
    Asm,
    /// One file for all the chips
    Bundle,
    Ptx,
    Cubin,
    Fatbin,
    Hsaco,
    #[value(alias = "llvm", alias = "ll")]
    LlvmIr,
    #[value(alias = "llvm-bitcode", alias = "bc")]
    LlvmBc,
}

impl Emit {
    fn for_path(path: &Path) -> Self {
        match path.extension().and_then(|extension| extension.to_str()).unwrap_or_default() {
            "s" => Self::Asm,
            "hipfb" => Self::Bundle,
            extension => Self::from_str(extension, false).unwrap_or(Self::Object),
        }
    }

    /// How far the code is taken, and the one format that may result.
    fn needs(self) -> (Payload, Option<Format>) {
        match self {
            Self::Object => (Payload::Bin, None),
            Self::Asm => (Payload::Isa, None),
            Self::Bundle => (Payload::Fatbin, None),
            Self::Ptx => (Payload::Isa, Some(Format::Ptx)),
            Self::Cubin => (Payload::Bin, Some(Format::Cubin)),
            Self::Fatbin => (Payload::Fatbin, Some(Format::Fatbin)),
            Self::Hsaco => (Payload::Bin, Some(Format::Hsaco)),
            Self::LlvmIr | Self::LlvmBc => (Payload::Llvm, None),
        }
    }

    /// The file's extension and its contents.
    fn file(self, objects: &[Object]) -> Result<(&'static str, Vec<u8>), Failure> {
        let other = |wanted| objects.iter().find(|object| object.contents.format != wanted).map(|it| (wanted, it));
        if let Some((wanted, object)) = self.needs().1.and_then(other) {
            let message = format!("code for {} cannot be written as {}", object.contents.target, wanted.extension());
            return Err(usage(&message, "choose another `--emit`, or another extension for the output"));
        }
        let several = || {
            usage(
                "one such file holds the code of one chip, or of one vendor's",
                "use `--emit=bundle`, or link for each in turn",
            )
        };
        match (self, objects) {
            (Self::Bundle | Self::Fatbin, _) => match &Object::bundle(objects)?[..] {
                [bundle] => Ok((bundle.format.extension(), bundle.bytes.clone())),
                _ => Err(several()),
            },
            (Self::LlvmIr, [object]) => Ok(("ll", object.to_llvm_text()?.into())),
            (_, [object]) => Ok((object.contents.format.extension(), object.bytes.clone())),
            _ => Err(several()),
        }
    }
}

impl LinkArgs {
    fn link(&self) -> Result<Link, Failure> {
        let name = self.output.file_stem().unwrap_or_default().to_string_lossy();
        let mut link = Link::new(name);
        for path in &self.inputs {
            link = link.file(path);
        }
        for name in &self.libraries {
            let files = ["a", "rlib"].map(|extension| format!("lib{name}.{extension}"));
            let found =
                self.folders.iter().flat_map(|folder| files.iter().map(|it| folder.join(it))).find(|it| it.exists());
            let missing = || Diagnostic::error(Kind::Link, format!("no folder given with `-L` has {}", files[0]));
            link = link.file(found.ok_or_else(missing)?);
        }
        for path in &self.version_script {
            let script = Source::read(path)?;
            for symbol in version_script::global_symbols(&String::from_utf8_lossy(script.bytes())) {
                link = link.export(symbol);
            }
        }
        for symbol in &self.export_symbol {
            link = link.export(symbol);
        }
        for feature in &self.target_feature {
            link = link.feature(feature);
        }
        if let Some(chip) = &self.fallback_arch {
            link = link.fallback_target(chip);
        }
        Ok(link)
    }
}

pub fn run(args: &LinkArgs, console: &Console, jobserver: Option<jobserver::Client>) -> Result<(), Failure> {
    files::protect(args.inputs.iter().chain(&args.version_script))?;
    let start = Instant::now();
    let link = args.link()?;
    let mut options = share_jobs(args.compiling.options()?, jobserver);
    if let Some(chip) = &args.target_cpu
        && options.program.targets.is_empty()
    {
        options = options.target(chip);
    }
    let mut outputs = Vec::new();
    let mut record = None;
    for emit in if args.emit.is_empty() { vec![Emit::for_path(&args.output)] } else { args.emit.clone() } {
        let compiler = Compiler::new(options.clone().payload(emit.needs().0));
        let output = compiler.link(&link)?;
        // Freeing its tables would only delay the exit.
        std::mem::forget(compiler);
        let (extension, bytes) = emit.file(&output.objects)?;
        let path = if record.is_none() { args.output.clone() } else { args.output.with_extension(extension) };
        if outputs.iter().any(|taken: &Outgoing| taken.path == path) {
            return Err(usage(
                &format!("two kinds would be written to `{}`", path.display()),
                "name the output's own kind first",
            ));
        }
        outputs.push(Outgoing::new(path, bytes));
        record.get_or_insert_with(|| {
            console.show(&output.warnings, None);
            args.records.take(&output, start)
        });
    }
    record.map_or(Ok(()), |record| record.write_with(outputs, &args.version_script, console))
}
