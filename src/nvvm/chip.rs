//! Validates what an `#nvvm.target` says about the hardware: chip, features and PTX version.

use std::sync::LazyLock;

use gpu_opt_objects::nvidia::{Chip, Variant};
use gpu_opt_passes::bail;

use super::TRIPLE;
use crate::llvm::BackEnd;
use crate::{Diagnostic, Kind, Result};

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

/// The first PTX version, times ten, that knows `chip`.
fn oldest_ptx(chip: Chip) -> u32 {
    match (chip.sm, chip.variant) {
        (88 | 110, _) => 90,
        (103 | 121, _) | (_, Variant::Family) => 88,
        (120, _) => 87,
        (100.., _) => 86,
        (90, Variant::Exact) => 80,
        (89.., _) => 78,
        (87, _) => 74,
        (86, _) => 71,
        (80, _) => 70,
        (75, _) => 63,
        (72, _) => 61,
        (70, _) => 60,
        (60.., _) => 50,
        (53, _) => 42,
        (37 | 52, _) => 41,
        (32 | 50, _) => 40,
        _ => 32,
    }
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
    let oldest = oldest_ptx(chip);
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

/// The oldest version that is of practical use with `chip`, so that the most drivers accept the PTX: 6.3 has the
/// synchronizing warp instructions, and 8.0 the ones that sm_90 is chosen for.
pub(super) fn default_ptx(chip: Chip) -> u32 {
    oldest_ptx(chip).max(if chip.sm >= 90 { 80 } else { 63 })
}

/// The version to try when an instruction is missing from `version`.
pub(super) fn next_ptx(version: u32) -> Option<u32> {
    [80, 84, 88].into_iter().find(|&next| next > version)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::llvm::{FileKind, LlvmModule, MachineSpec, Machines};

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
                module.emit(machine, FileKind::Assembly)
            };
            let (ptx, version) =
                (String::from_utf8(Machines::default().with(&spec, emit).unwrap()).unwrap(), oldest_ptx(chip));
            assert!(ptx.contains(&format!(".version {}.{}\n", version / 10, version % 10)), "{chip}: {ptx}");
        }
    }
}
