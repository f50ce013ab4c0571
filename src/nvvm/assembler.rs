//! Turns PTX into a cubin: in this process where that gives the same code, and otherwise with `ptxas`.

use std::io;
use std::path::Path;
use std::process::{Command, Output, Stdio};

use gpu_opt_objects::nvidia::Chip;

use super::jitlink::{Input, JitLink};
use super::log::complaints;
use super::toolkit::Toolkit;
use crate::os::{MemoryFile, tie_to_this_thread};
use crate::target::Job;
use crate::{Diagnostic, Kind, Result};

const STAGE: &str = "assemble (ptxas)";
const SMALLEST_PTX: &str = ".version 4.0\n.target sm_20\n.address_size 64\n";

/// Text that shows that PTX will have calls: its own, or those by which the assembler divides and takes roots.
const CALLS: &[&str] = &[".func", "div.r", "rcp.r", "sqrt.r", "div.s64", "div.u64", "rem.s64", "rem.u64"];
/// How the sections of the assembler's own routines begin.
const ROUTINE: &[u8] = b".text.__cuda_";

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
        Some(!String::from_utf8_lossy(&output.stderr).contains("gpu-name"))
    }

    /// The cubin and the assembler's log. `whole` is the `parts` joined.
    pub fn assemble(&self, parts: &[String], whole: &str, job: &Job<'_>) -> Result<(Vec<u8>, String)> {
        let ptxas = self.toolkit.ptxas();
        let missing =
            || ptxas.missing("an object for NVIDIA").note("PTX needs no assembler: use `--format=isa` or `--emit=asm`");
        let program = ptxas.path.as_deref().ok_or_else(|| missing().at(job.module_location.clone()))?;
        let (cubin, log) = match self.in_process(parts, whole, job) {
            Some(done) => done,
            None => job.timings.time(STAGE, || self.with_ptxas(program, whole, job))?,
        };
        complaints(&log, &["warning"])
            .for_each(|it| job.warn(Diagnostic::warning(Kind::Tool, format!("ptxas: {}", it.text))));
        Ok((cubin, log))
    }

    /// The library compiles each function separately and then links, so code that still has calls goes to `ptxas`,
    /// which optimizes across them and needs far fewer registers. So does code with the user's options, which the library may not know.
    fn in_process(&self, parts: &[String], whole: &str, job: &Job<'_>) -> Option<(Vec<u8>, String)> {
        if !self.options.is_empty() || CALLS.iter().any(|call| whole.contains(call)) || job.is_locating {
            return None;
        }
        let library = JitLink::load(self.toolkit.jitlink().path.as_deref()?)?;
        // Without `-no-cache` it would load the driver and write to the user's home folder.
        let options = [
            format!("-arch={}", self.chip),
            "-no-cache".into(),
            format!("-Xptxas=-O{}", self.level),
            "-Xptxas=-v".into(),
        ];
        let link = |kind, inputs: &[&[u8]], options: &[String]| {
            let linked = job.timings.time(STAGE, || library.link(kind, inputs, options));
            linked.filter(|(cubin, _)| !cubin.windows(ROUTINE.len()).any(|text| text == ROUTINE))
        };
        if let [ptx] = parts {
            return link(Input::Ptx, &[ptx.as_bytes()], &options);
        }
        let relocatable = [&options[..], &["-r".into()]].concat();
        let pieces = job.shared.pool.map(parts, |ptx| Ok(link(Input::Ptx, &[ptx.as_bytes()], &relocatable)));
        let (cubins, logs): (Vec<_>, Vec<_>) = pieces.into_iter().map(|piece| piece.ok()?).collect::<Option<_>>()?;
        let (cubin, _) = link(Input::Cubin, &cubins.iter().map(Vec::as_slice).collect::<Vec<_>>(), &options)?;
        Some((cubin, logs.join("\n")))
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
        let error = match complaints(&log, &["error", "fatal"]).next() {
            Some(complaint) if complaint.text.contains("gpu-name") => {
                let error =
                    Diagnostic::error(Kind::Target, format!("this toolkit's ptxas cannot assemble for {}", self.chip));
                error.help(
                    "choose another chip or toolkit (CUDA 13 starts at sm_75), or stop at PTX with `--format=isa`",
                )
            }
            Some(complaint) => {
                let error = complaint
                    .instruction(ptx)
                    .into_iter()
                    .fold(failed(complaint.text.into()), |error, line| error.note(format!("in the PTX `{line}`")));
                let function = complaint.text.split('\'').find_map(|name| job.location_of(name));
                let error = error.at(complaint.location(ptx)).at(function);
                // With a line of PTX, a locating run can find the operation.
                return Err(if complaint.line.is_some() { error } else { error.at(job.module_location.clone()) }.into());
            }
            None => log.lines().take(1).fold(failed(output.status.to_string()), Diagnostic::note),
        };
        Err(error.note(format!("the assembler is `{}`", program.display())).at(job.module_location.clone()).into())
    }
}
