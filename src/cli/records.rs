//! What a compile or a link can say about itself: kernel tables, a depfile, and times.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use indexmap::IndexMap;

use super::build_systems::depfile;
use super::console::{Console, Failure};
use super::files::{self, Outgoing};
use crate::api::Output;
use crate::report::Report;

#[derive(clap::Args)]
pub struct Records {
    /// Show the kernel tables, or write them as JSON
    #[arg(long, value_name = "FILE", require_equals = true)]
    report: Option<Option<PathBuf>>,
    /// Give the report's occupancy for blocks of this many threads
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=1024))]
    block_size: Option<u32>,
    /// List the files that were read, in make's syntax
    #[arg(long, value_name = "FILE")]
    depfile: Option<PathBuf>,
    /// Show the time that each stage took
    #[arg(long)]
    pub timing: bool,
}

pub struct Record<'a> {
    wanted: &'a Records,
    report: Report,
    timing: Option<String>,
    input_files: Vec<PathBuf>,
}

impl Records {
    pub fn wants_objects(&self) -> bool {
        self.report.is_some()
    }

    pub fn take(&self, output: &Output, start: Instant) -> Record<'_> {
        let mut report = if self.wants_objects() { output.report() } else { Report::of(&[]) };
        for entry in &mut report.objects {
            entry.contents.estimate_occupancy(self.block_size, 0);
        }
        let timing = self.timing.then(|| timing_table(output, start.elapsed()));
        Record { wanted: self, report, timing, input_files: output.input_files.clone() }
    }
}

impl Record<'_> {
    /// Writes `outputs`, which were made from `sources`, and the records that were asked for.
    pub fn write_with(self, mut outputs: Vec<Outgoing>, sources: &[PathBuf], console: &Console) -> Result<(), Failure> {
        files::protect(&self.input_files)?;
        if let Some(path) = &self.wanted.depfile {
            let inputs: Vec<_> =
                sources.iter().filter(|path| *path != Path::new("-")).cloned().chain(self.input_files).collect();
            outputs
                .push(Outgoing::new(path.clone(), depfile(outputs.iter().map(|file| file.path.as_path()), &inputs)?));
        }
        if let Some(Some(path)) = &self.wanted.report {
            outputs.push(Outgoing::new(path.clone(), format!("{:#}\n", serde_json::json!(self.report)).into_bytes()));
        }
        files::write_all(&outputs)?;
        if self.wanted.report == Some(None) {
            console.print(&self.report.to_string());
        }
        if let Some(table) = &self.timing {
            console.print(table);
        }
        Ok(())
    }
}

fn timing_table(output: &Output, wall: Duration) -> String {
    let mut stages = IndexMap::<_, Duration>::new();
    for &(stage, time) in &output.timings {
        *stages.entry(stage).or_default() += time;
    }
    let total = stages.values().sum::<Duration>();
    let milliseconds = |time: &Duration| time.as_secs_f64() * 1e3;
    let row = |(stage, time): (&&str, &Duration)| {
        format!("{stage:22} {:9.1} ms {:5.1}%\n", milliseconds(time), 100.0 * time.div_duration_f64(total))
    };
    let rows: String = stages.iter().chain([(&"all threads", &total)]).map(row).collect();
    format!(
        "{rows}{:22} {:9.1} ms\n{} objects, {} from the cache\n",
        "wall clock",
        milliseconds(&wall),
        output.objects.len(),
        output.cache_hits
    )
}
