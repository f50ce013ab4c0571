//! Turns PTX into a cubin, with `ptxas` on the whole module.
//!
//! NVIDIA's assembler as a library, and `ptxas -c` on parts, are faster. But they make relocatable code, which can take
//! several times the registers.

use std::io;
use std::path::Path;

use gpu_opt_objects::nvidia::Chip;
use gpu_opt_passes::{Cause, Diagnostic, Kind, Result};

use super::log::complaints;
use super::ptxas::{self, Outcome, Waiting};
use super::toolkit::Toolkit;
use crate::target::Job;

const STAGE: &str = "assemble (ptxas)";
const FAILURES: &[&str] = &["error", "fatal"];
const SMALLEST_PTX: &str = ".version 4.0\n.target sm_20\n.address_size 64\n";
/// From this many kernels, `ptxas` is told to use threads. They cost a fifth more work in all.
const MANY_KERNELS: usize = 32;
/// With threads it takes some 250 times the size of the PTX in memory, so past this size it does without.
const MOST_SPLIT_BYTES: usize = 3 << 20;
/// The cubin records this, so it cannot follow the number of cores.
const SPLIT: &str = "--split-compile=4";

pub(super) struct Assembler<'a> {
    pub toolkit: &'a Toolkit,
    pub chip: Chip,
    pub level: u8,
    /// The user's options for `ptxas`.
    pub options: &'a [String],
}

impl Assembler<'_> {
    /// Whether the toolkit's assembler takes this chip; `None` without a toolkit.
    pub fn accepts_chip(&self) -> Option<bool> {
        let outcome = ptxas::run(self.toolkit.ptxas().path.as_deref()?, &self.plain_options(), SMALLEST_PTX).ok()?;
        Some(!complaints(&outcome.log, FAILURES).any(|complaint| complaint.refuses_the_chip()))
    }

    /// Starts the process for a later [`Self::assemble`], unless the user's options could ask for debug information.
    pub fn start_early(&self, job: &Job<'_>) {
        if let Some(program) = self.toolkit.ptxas().path.as_deref().filter(|_| self.options.is_empty())
            && let Ok(waiting) = Waiting::start(program, self.plain_options())
        {
            job.keep(waiting);
        }
    }

    /// The cubin and the assembler's log.
    pub fn assemble(&self, ptx: &str, job: &Job<'_>) -> Result<(Vec<u8>, String)> {
        let ptxas = self.toolkit.ptxas();
        let missing =
            || ptxas.missing("an object for NVIDIA").note("PTX needs no assembler: use `--format=isa` or `--emit=asm`");
        let program = ptxas.path.as_deref().ok_or_else(|| missing().at(job.module_location.clone()))?;
        let (cubin, log) = job.timings.time(STAGE, || self.with_ptxas(program, ptx, job))?;
        for it in complaints(&log, &["warning"]) {
            job.warn(Diagnostic::warning(Kind::Tool, format!("ptxas: {}", it.text)));
        }
        Ok((cubin, log))
    }

    fn plain_options(&self) -> Vec<String> {
        let mut options = vec!["-arch".into(), self.chip.to_string(), "--opt-level".into(), self.level.to_string()];
        // It warns of an option that is given twice.
        if !self.options.iter().any(|option| option == "-v" || option == "--verbose") {
            options.push("-v".into());
        }
        [&options, self.options].concat()
    }

    /// Tries the faster way that suits `ptx`. Only a plain run's failure is believed, since an older `ptxas` may lack that way.
    fn run(&self, program: &Path, ptx: &str, job: &Job<'_>) -> io::Result<Outcome> {
        let plain = self.plain_options();
        let waiting = job.take_kept::<Waiting>();
        let is_users_choice = ptxas::asks_for_threads(self.options);
        let suits_threads = ptx.len() <= MOST_SPLIT_BYTES && ptx.matches(".entry ").count() >= MANY_KERNELS;
        let faster = if suits_threads && !is_users_choice {
            drop(waiting);
            ptxas::run(program, &[&plain[..], &[SPLIT.into()]].concat(), ptx).ok()
        } else {
            waiting.and_then(|waiting| waiting.finish(&plain, ptx))
        };
        match faster {
            Some(outcome) if outcome.status.success() => Ok(outcome),
            // One that was killed says nothing of its options, and another run's bytes could differ from this one's.
            Some(outcome) if outcome.status.code().is_none() => Ok(outcome),
            _ => ptxas::run(program, &plain, ptx),
        }
    }

    fn with_ptxas(&self, program: &Path, ptx: &str, job: &Job<'_>) -> Result<(Vec<u8>, String)> {
        let failed = |why: String| Diagnostic::error(Kind::Tool, format!("ptxas failed for {}: {why}", self.chip));
        let Outcome { status, cubin, log } =
            job.options().cancellably(|| self.run(program, ptx, job))?.map_err(|error| {
                failed(format!("cannot run `{}`: {error}", program.display())).at(job.module_location.clone())
            })?;
        if status.success() {
            return Ok((cubin, log));
        }
        let error = match complaints(&log, FAILURES).next() {
            Some(complaint) if complaint.refuses_the_chip() => {
                let error =
                    Diagnostic::error(Kind::Target, format!("this toolkit's ptxas cannot assemble for {}", self.chip));
                error.because(Cause::DroppedChip).help(
                    "choose another chip or toolkit (CUDA 13 starts at sm_75), or stop at PTX with `--format=isa`",
                )
            }
            Some(complaint) => {
                let mut error = failed(complaint.text.into()).at(complaint.location(ptx, &job.sites()));
                if let Some(line) = complaint.instruction(ptx) {
                    error = error.note(format!("in the PTX `{line}`"));
                }
                if complaint.needs_later_ptx() {
                    error = error.because(Cause::MissingInstruction);
                } else if complaint.needs_another_chip() {
                    error = error.because(Cause::MissingFromChip);
                }
                let function = complaint.quoted().chain(complaint.function(ptx)).find_map(|name| job.location_of(name));
                return Err(error.at(function).at(job.module_location.clone()).into());
            }
            None => failed(status.to_string()).notes(log.lines().next()),
        };
        Err(error.note(format!("the assembler is `{}`", program.display())).at(job.module_location.clone()).into())
    }
}
