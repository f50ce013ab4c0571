//! Turns PTX into a cubin, with one run of `ptxas` on the whole module.
//!
//! NVIDIA's assembler as a library, and `ptxas -c` on parts, are faster. But they make relocatable code, which can take
//! several times the registers.

use std::io;
use std::path::Path;
use std::process::{Command, Output, Stdio};

use gpu_opt_objects::nvidia::Chip;
use gpu_opt_passes::Cause;

use super::log::complaints;
use super::toolkit::Toolkit;
use crate::support::os::{MemoryFile, tie_to_this_thread};
use crate::target::Job;
use crate::{Diagnostic, Kind, Result};

const STAGE: &str = "assemble (ptxas)";
const FAILURES: &[&str] = &["error", "fatal"];
const SMALLEST_PTX: &str = ".version 4.0\n.target sm_20\n.address_size 64\n";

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
        let (output, _) = self.run(self.toolkit.ptxas().path.as_deref()?, SMALLEST_PTX).ok()?;
        Some(
            !complaints(&String::from_utf8_lossy(&output.stderr), FAILURES)
                .any(|complaint| complaint.refuses_the_chip()),
        )
    }

    /// The cubin and the assembler's log.
    pub fn assemble(&self, ptx: &str, job: &Job<'_>) -> Result<(Vec<u8>, String)> {
        let ptxas = self.toolkit.ptxas();
        let missing =
            || ptxas.missing("an object for NVIDIA").note("PTX needs no assembler: use `--format=isa` or `--emit=asm`");
        let program = ptxas.path.as_deref().ok_or_else(|| missing().at(job.module_location.clone()))?;
        let (cubin, log) = job.timings.time(STAGE, || self.with_ptxas(program, ptx, job))?;
        complaints(&log, &["warning"])
            .for_each(|it| job.warn(Diagnostic::warning(Kind::Tool, format!("ptxas: {}", it.text))));
        Ok((cubin, log))
    }

    fn run(&self, program: &Path, ptx: &str) -> io::Result<(Output, Vec<u8>)> {
        let (input, cubin) = (MemoryFile::with_contents(ptx.as_bytes())?, MemoryFile::with_contents(&[])?);
        let mut command = Command::new(program);
        command.args([
            "-arch",
            &self.chip.to_string(),
            "/dev/stdin",
            "-o",
            "/dev/stdout",
            "--opt-level",
            &self.level.to_string(),
        ]);
        // It warns of an option that is given twice.
        command
            .args(["-v"].iter().filter(|_| !self.options.iter().any(|option| option == "-v" || option == "--verbose")))
            .args(self.options);
        let output = tie_to_this_thread(&mut command)
            .stdin(input.handle()?)
            .stdout(cubin.handle()?)
            .stderr(Stdio::piped())
            .output()?;
        Ok((output, cubin.into_contents()?))
    }

    fn with_ptxas(&self, program: &Path, ptx: &str, job: &Job<'_>) -> Result<(Vec<u8>, String)> {
        let failed = |why: String| Diagnostic::error(Kind::Tool, format!("ptxas failed for {}: {why}", self.chip));
        let (output, cubin) = self.run(program, ptx).map_err(|error| {
            failed(format!("cannot run `{}`: {error}", program.display())).at(job.module_location.clone())
        })?;
        let log = String::from_utf8_lossy(&output.stderr).into_owned();
        if output.status.success() {
            return Ok((cubin, log));
        }
        let error = match complaints(&log, FAILURES).next() {
            Some(complaint) if complaint.refuses_the_chip() => {
                let error =
                    Diagnostic::error(Kind::Target, format!("this toolkit's ptxas cannot assemble for {}", self.chip));
                error.help(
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
                }
                let function = complaint.quoted().chain(complaint.function(ptx)).find_map(|name| job.location_of(name));
                return Err(error.at(function).at(job.module_location.clone()).into());
            }
            None => log.lines().take(1).fold(failed(output.status.to_string()), Diagnostic::note),
        };
        Err(error.note(format!("the assembler is `{}`", program.display())).at(job.module_location.clone()).into())
    }
}
