//! Validates what an `#nvvm.target` says about the hardware: chip, features and PTX version.

use std::sync::LazyLock;

use gpu_opt_objects::nvidia::{Chip, Variant};
use gpu_opt_passes::{Diagnostic, Kind, Result, bail};

use super::TRIPLE;
use crate::llvm::BackEnd;

pub(super) static BACK_END: LazyLock<BackEnd> = LazyLock::new(|| BackEnd::describe(TRIPLE, "", ""));

/// The chips that LLVM can compile for, oldest first.
pub(super) fn known() -> Vec<Chip> {
    let mut chips: Vec<Chip> = BACK_END.chips.iter().filter_map(|name| name.parse().ok()).collect();
    chips.sort_by_key(|chip| chip.sm);
    chips
}

fn invalid(message: String) -> Diagnostic {
    Diagnostic::error(Kind::Target, message)
}

pub(super) fn parse(name: &str) -> Result<Chip> {
    let known = known();
    name.parse().ok().filter(|chip| known.contains(chip)).ok_or_else(|| {
        let error = invalid(format!("unknown NVIDIA chip `{name}`"));
        let error = error.help(if name.starts_with("gfx") {
            "AMD's chips go in `#rocdl.target`"
        } else {
            "`--list-targets` shows the chips, such as sm_80 and sm_90a"
        });
        error.suggest(name, known.iter().map(Chip::to_string)).into()
    })
}

/// The PTX version that `features` ask for, if any.
pub(super) fn requested_ptx(chip: Chip, features: &[(String, bool)]) -> Result<Option<u32>> {
    let enabled = || features.iter().filter(|(_, on)| *on).map(|(name, _)| name);
    let is_other =
        |other: &Chip| other.sm != chip.sm || other.variant != chip.variant && other.variant != Variant::Portable;
    if let Some(other) = enabled().filter_map(|name| name.parse().ok()).find(is_other) {
        bail!(
            invalid(format!("the feature `+{other}` contradicts the chip {chip}"))
                .help("name the chip with `chip` alone")
        );
    }
    let version = enabled().filter_map(|name| name.strip_prefix("ptx")?.parse().ok()).max();
    let oldest = chip.first_ptx_version().unwrap_or(0);
    if let Some(version) = version.filter(|&version| version < oldest) {
        let error = invalid(format!(
            "{chip} needs PTX {}.{} or later, but the features ask for `+ptx{version}`",
            oldest / 10,
            oldest % 10
        ));
        bail!(error.help(format!("write `+ptx{oldest}`, or leave the version out")));
    }
    Ok(version)
}

/// The versions to try, in order, when an instruction is missing from `version`.
pub(super) fn later_ptx_versions(version: u32) -> impl Iterator<Item = u32> {
    [80, 84, 88].into_iter().filter(move |&later| later > version)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::llvm::{EmitPlan, FileKind, LlvmModule, MachineSpec, Machines};

    #[test]
    fn the_oldest_ptx_versions_are_llvms() {
        for chip in known() {
            let spec = MachineSpec {
                triple: TRIPLE.into(),
                chip: chip.to_string(),
                features: String::new(),
                level: 0,
                position_independent: false,
            };
            let emit = |machine: &_| {
                let mut module = LlvmModule::parse(b"")?;
                module.set_machine(machine);
                module.emit(machine, EmitPlan::whole(FileKind::Assembly), &Default::default())
            };
            let ptx = String::from_utf8(Machines::default().with(&spec, emit).unwrap()).unwrap();
            let version = chip.first_ptx_version().unwrap();
            assert!(ptx.contains(&format!(".version {}.{}\n", version / 10, version % 10)), "{chip}: {ptx}");
        }
    }
}
