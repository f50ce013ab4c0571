//! `gpu-opt inspect` and `gpu-opt extract`: what is in a compiled file.

use std::path::{Path, PathBuf};

use gpu_opt_passes::{Diagnostic, Error, Kind};

use super::budgets::Budgets;
use super::console::Failure;
use super::files;
use super::object_files::{self, ObjectFile};
use crate::api::Compiler;
use crate::options::Options;
use crate::report::{Diff, Report};
use crate::target::Object;

#[derive(clap::Args)]
pub struct InspectArgs {
    /// An hsaco, cubin, PTX, fatbin, offload bundle, host ELF file or MLIR; - is standard input
    file: PathBuf,
    /// Show what differs between OLD and the file
    #[arg(long, value_name = "OLD")]
    diff: Option<PathBuf>,
    /// Show only this kernel, with its arguments and descriptor
    #[arg(long, value_name = "NAME")]
    kernel: Vec<String>,
    /// Give occupancy for blocks of this many threads [default: the best that each kernel allows]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=1024))]
    block_size: Option<u32>,
    /// Give occupancy with this much dynamic shared memory
    #[arg(long, value_name = "BYTES", default_value = "0", hide_default_value = true)]
    dynamic_shared: u64,
    /// Write JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    budgets: Budgets,
}

#[derive(clap::Args)]
pub struct ExtractArgs {
    /// Any file that inspect reads
    file: PathBuf,
    /// Write each object to DIR/MODULE.CHIP.EXT; the file's name stands in for a module's
    #[arg(long, value_name = "DIR")]
    out_dir: PathBuf,
}

fn read(path: &Path) -> Result<Vec<Object>, Error> {
    Compiler::new(Options::new()).read_objects(&files::read(path)?)
}

impl InspectArgs {
    fn report(&self, path: &Path) -> Result<Report, Error> {
        let mut report = Report::of(&read(path)?);
        for it in &mut report.objects {
            it.contents.estimate_occupancy(self.block_size, self.dynamic_shared);
        }
        Ok(report)
    }

    /// Leaves only the kernels that were asked for, each of which must be in one of `reports`.
    fn select(&self, reports: &mut [Report]) -> Result<(), Error> {
        let names = || reports.iter().flat_map(|it| &it.objects).flat_map(|it| &it.contents.kernels).map(|it| &it.name);
        if let Some(missing) = self.kernel.iter().find(|wanted| !names().any(|name| name == *wanted)) {
            let error = Diagnostic::error(Kind::Input, format!("`{}` has no kernel `{missing}`", self.file.display()));
            return Err(error.help("leave out `--kernel` to list them").suggest(missing, names()).into());
        }
        for report in reports.iter_mut().filter(|_| !self.kernel.is_empty()) {
            report.objects.retain_mut(|entry| {
                entry.contents.kernels.retain(|kernel| self.kernel.contains(&kernel.name));
                !entry.contents.kernels.is_empty()
            });
        }
        Ok(())
    }
}

pub fn run(args: &InspectArgs) -> Result<(), Failure> {
    let mut reports =
        [&args.file].into_iter().chain(&args.diff).map(|it| args.report(it)).collect::<Result<Vec<_>, _>>()?;
    args.select(&mut reports)?;
    let report = &reports[0];
    let text = match reports.get(1).map(|old| Diff::new(old, report)) {
        Some(diff) if args.json => format!("{:#}\n", serde_json::json!(diff)),
        Some(diff) => diff.to_string(),
        None if args.json => format!("{:#}\n", serde_json::json!(report)),
        None if args.kernel.is_empty() => report.to_string(),
        None => format!("{report:#}"),
    };
    files::print(text.as_bytes())?;
    let errors = args.budgets.check(report);
    if errors.is_empty() { Ok(()) } else { Err(errors.into_iter().collect::<Error>().into()) }
}

pub fn extract(args: &ExtractArgs) -> Result<(), Failure> {
    let stem = args.file.file_stem().filter(|stem| *stem != "-").map_or("stdin".into(), |stem| stem.to_string_lossy());
    let file = |mut object: Object| {
        if object.module.is_empty() {
            object.module = stem.strip_suffix(&format!(".{}", object.contents.target)).unwrap_or(&stem).to_owned();
        }
        ObjectFile::new(object)
    };
    let files = object_files::place(&args.out_dir, &read(&args.file)?.into_iter().map(file).collect::<Vec<_>>())?;
    files::protect([&args.file])?;
    files::write_all(&files)?;
    files::print(files.iter().map(|file| format!("{}\n", file.path.display())).collect::<String>().as_bytes())
}
