//! Makes PTX, a cubin or a fatbin of the generated code.

use std::fmt::Display;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use gpu_opt_objects::nvidia::{Chip, Variant, add_section, fatbin};
use gpu_opt_objects::{CodeObject, Format, interface};
use gpu_opt_passes::{Diagnostic, Kind, Result};

use super::assembler::Assembler;
use super::toolkit::Toolkit;
use super::{log, option_files, tables};
use crate::options::Payload;
use crate::target::{Isa, Job, LlvmTarget, Packager, Property, Role, Serialized};

pub(super) struct CubinPackager {
    pub toolkit: Arc<Toolkit>,
    pub chip: Chip,
    pub level: u8,
    pub assembler_options: Vec<String>,
    /// Whether the chip is not the one that the attribute shows.
    pub replaces_chip: bool,
}

impl CubinPackager {
    fn assembler(&self) -> Assembler<'_> {
        Assembler { toolkit: &self.toolkit, chip: self.chip, level: self.level, options: &self.assembler_options }
    }

    fn unfinished(&self, why: impl Display, job: &Job<'_>) -> Diagnostic {
        Diagnostic::error(Kind::Internal, format!("cannot finish the object for {}: {why}", self.chip))
            .at(job.module_location.clone())
    }

    /// The cubin of `ptx`, and what it holds.
    fn assemble(&self, ptx: &str, job: &Job<'_>) -> Result<(Vec<u8>, CodeObject)> {
        let (code, large_tables) = tables::take_out(ptx);
        let (mut cubin, log) = self.assembler().assemble(&code, job)?;
        tables::put_in(&mut cubin, &large_tables).map_err(|error| self.unfinished(error, job))?;
        let facts = interface::lines_in_ptx(code.as_bytes());
        if !facts.is_empty() {
            cubin = add_section(&cubin, interface::SECTION, &facts).map_err(|error| self.unfinished(error, job))?;
        }
        let mut contents = CodeObject::parse(&cubin).map_err(|error| self.unfinished(error, job))?;
        log::add_spills(&log, &mut contents);
        Ok((cubin, contents))
    }
}

impl Role for CubinPackager {
    fn fingerprint(&self) -> Option<Vec<u8>> {
        let files = option_files::named_by(&self.assembler_options);
        Some(format!("{:?}", (&self.assembler_options, files, self.toolkit.assembler_version())).into_bytes())
    }

    fn input_files(&self) -> Vec<PathBuf> {
        self.toolkit.files().into_iter().chain(option_files::named_by(&self.assembler_options).into_keys()).collect()
    }
}

impl Packager for CubinPackager {
    fn get_ready(&self, _: &LlvmTarget, job: &Job<'_>) {
        if matches!(job.payload(), Payload::Bin | Payload::Fatbin) {
            self.assembler().start_early(job);
        }
    }

    fn make_binary(&self, _: &LlvmTarget, parts: Vec<Isa>, job: &Job<'_>) -> Result<Serialized> {
        let internal = |why: String| self.unfinished(why, job);
        let text = |part| match part {
            Isa::Assembly(ptx) => Ok(String::from_utf8_lossy(&ptx).into_owned()),
            Isa::Object(_) => Err(internal("the generated code must be PTX".into())),
        };
        let parts = parts.into_iter().map(text).collect::<Result<Vec<_>, _>>()?;
        let mut ptx = join(&parts);
        let assembler = self.assembler();
        if job.payload() == Payload::Isa {
            // LLVM vouches for the PTX that it writes, but passes inline assembly through unread.
            if job.has_inline_assembly.load(Ordering::Relaxed) && assembler.accepts_chip() == Some(true) {
                assembler.assemble(&tables::take_out(&ptx).0, job)?;
            }
            let contents = CodeObject::parse(ptx.as_bytes()).map_err(|error| internal(error.to_string()))?;
            return Ok(Serialized::new(ptx.into_bytes(), Payload::Isa, contents));
        }
        let (mut cubin, mut contents) = self.assemble(&ptx, job)?;
        if let Some(roomier) = with_room_for_spills(&ptx, &contents).filter(|_| self.assembler_options.is_empty()) {
            ptx = roomier;
            (cubin, contents) = self.assemble(&ptx, job)?;
        }
        // A cubin records no difference between a family's code and its first chip's.
        if self.chip.variant == Variant::Family
            && contents.target == Chip::new(self.chip.sm, Variant::Portable).to_string()
        {
            contents.target = self.chip.to_string();
        }
        if job.payload() == Payload::Bin {
            return Ok(Serialized::new(cubin, Payload::Bin, contents));
        }
        contents.format = Format::Fatbin;
        let fatbin = fatbin::write(&[(self.chip, &cubin), (self.chip, ptx.as_bytes())])
            .map_err(|error| internal(error.to_string()))?;
        Ok(Serialized::new(fatbin, Payload::Fatbin, contents))
    }

    fn discrepancy(&self, contents: &CodeObject) -> Option<String> {
        (contents.target != self.chip.to_string()).then(|| format!("it is for {}", contents.target))
    }

    fn properties(&self, payload: Payload) -> Vec<(String, Property)> {
        let mut properties = Vec::new();
        if payload == Payload::Isa {
            // The runtime passes this to the driver, which assembles the PTX when it loads it.
            properties.push(("O".into(), Property::I32(self.level.into())));
        }
        if self.replaces_chip {
            properties.push(("chip".into(), Property::String(self.chip.to_string())));
        }
        properties
    }
}

/// `ptxas` spills a few values if one more block then fits. This is `ptx` with each kernel that has done so told that one
/// block is enough, unless its author has said how many registers it may take.
fn with_room_for_spills(ptx: &str, contents: &CodeObject) -> Option<String> {
    const FEW_BYTES: u64 = 128;
    let mut roomier = None;
    for kernel in contents.kernels.iter().filter(|kernel| matches!(kernel.spill_store_size, Some(1..=FEW_BYTES))) {
        let text: &str = roomier.as_deref().unwrap_or(ptx);
        let Some(start) = text.find(&format!(".entry {}(", kernel.name)) else { continue };
        let Some((heading, _)) = text[start..].split_once("\n{") else { continue };
        let has = |directives: [&str; 2]| directives.iter().any(|directive| heading.contains(directive));
        if has([".maxntid", ".reqntid"]) && !has([".maxnreg", ".minnctapersm"]) {
            let (before, after) = text.split_at(start + heading.len());
            roomier = Some([before, " .minnctapersm 1", after].concat());
        }
    }
    roomier
}

/// The parts' PTX as one module: the first whole, and the rest without their headers.
fn join(parts: &[String]) -> String {
    let body = |ptx: &'_ String| ptx.find(".address_size").and_then(|at| Some(at + ptx[at..].find('\n')?)).unwrap_or(0);
    parts.iter().enumerate().map(|(number, ptx)| &ptx[if number == 0 { 0 } else { body(ptx) }..]).collect()
}
