//! Validates what a `#rocdl.target` says about the hardware: chip, features, wave size and code object version.

use std::sync::LazyLock;

use gpu_opt_objects::amd::{Chip, TargetId};
use gpu_opt_passes::{Diagnostic, Kind, Result, bail};

use super::TRIPLE;
use crate::llvm::{BackEnd, canonical_amd_chip};
use crate::options::Options;
use crate::target::Parameters;

pub(super) static BACK_END: LazyLock<BackEnd> = LazyLock::new(|| BackEnd::describe(TRIPLE, "", ""));

/// Features that choose a mode or tune code generation. Any other describes hardware, which a flag cannot add.
const CHOICES: &[&str] = &[
    "auto-waitcnt-before-barrier",
    "cumode",
    "enable-ds128",
    "enable-flat-scratch",
    "enable-prt-strict-null",
    "flat-for-global",
    "load-store-opt",
    "max-private-element-size-16",
    "max-private-element-size-4",
    "max-private-element-size-8",
    "precise-memory",
    "promote-alloca",
    "real-true16",
    "relaxed-buffer-oob-mode",
    "si-scheduler",
    "tgsplit",
    "trap-handler",
    "unaligned-access-mode",
    "unsafe-ds-offset-folding",
];

fn invalid(message: impl Into<String>) -> Diagnostic {
    Diagnostic::error(Kind::Target, message)
}

/// The chips that LLVM can compile for.
pub(super) fn known() -> impl Iterator<Item = Chip> {
    Chip::all().filter(|chip| BACK_END.chips.iter().any(|name| name == chip.name()))
}

pub(super) fn has_feature(chip: Chip, feature: &str) -> bool {
    BackEnd::describe(TRIPLE, chip.name(), "").enabled.iter().any(|enabled| enabled == feature)
}

/// The hardware and the ABI that code is built for.
#[derive(Clone)]
pub(super) struct Hardware {
    pub id: TargetId,
    pub wave_size: u32,
    pub code_object_version: u32,
    /// For LLVM, with every setting spelled out.
    pub features: String,
}

impl Hardware {
    pub fn new(attribute: &Parameters<'_>, features: &[(String, bool)], options: &Options) -> Result<Self> {
        if let Some(triple) =
            attribute.string("triple").filter(|it| !(it.starts_with("amdgcn-") && it.contains("-amdhsa")))
        {
            bail!(invalid(format!("kernels for ROCm need the triple `{TRIPLE}`, not `{triple}`")));
        }
        let mut id = target_id(&attribute.string("chip").unwrap_or_else(|| "gfx900".into()))?;
        let chip = id.chip;
        let mut wave_sizes = Vec::from_iter(
            [("wave64", 64), ("no_wave64", 32)]
                .into_iter()
                .filter(|(flag, _)| attribute.has_flag(flag))
                .map(|(_, size)| size),
        );
        let mut others = Vec::new();
        for (name, on) in features {
            match (name.as_str(), *on) {
                // Turning off what the chip lacks asks for nothing.
                ("xnack", false) if !chip.supports_xnack() => {}
                ("sramecc", false) if !chip.supports_sramecc() => {}
                ("xnack" | "sramecc", _) => id.set(name, *on).map_err(|error| invalid(error.to_string()))?,
                ("wavefrontsize64", true) | ("wavefrontsize32", false) => wave_sizes.push(64),
                ("wavefrontsize32", true) | ("wavefrontsize64", false) => wave_sizes.push(32),
                (_, true) if !can_enable(chip, name) => {
                    bail!(
                        invalid(format!("{chip} does not have `{name}`, and a feature cannot add it"))
                            .help(format!("remove `+{name}`"))
                    )
                }
                (_, false) if !can_disable(chip, name) => {
                    bail!(
                        invalid(format!("`{name}` is part of the instruction set of {chip}, and cannot be turned off"))
                            .help(format!("remove `-{name}`"))
                    )
                }
                _ => others.push((name.as_str(), *on)),
            }
        }
        let wave_size = wave_sizes.first().copied().unwrap_or(chip.wave_sizes()[0]);
        if wave_sizes.iter().any(|&size| size != wave_size) {
            bail!(invalid("the flags and features ask for both wave sizes").help("keep either wave32 or wave64"));
        }
        if !chip.wave_sizes().contains(&wave_size) {
            bail!(
                invalid(format!("{chip} runs only wave{}, not wave{wave_size}", chip.wave_sizes()[0]))
                    .help("remove the flag or feature that sets the wave size")
            );
        }

        let wave = format!("wavefrontsize{wave_size}");
        let settings = [("sramecc", id.sramecc), ("xnack", id.xnack), (&wave, Some(true))]
            .into_iter()
            .filter_map(|(name, on)| Some((name, on?)));
        let features: Vec<_> = others
            .into_iter()
            .chain(settings)
            .map(|(name, on)| format!("{}{name}", if on { '+' } else { '-' }))
            .collect();
        Ok(Self {
            id,
            wave_size,
            code_object_version: code_object_version(attribute, options, chip)?,
            features: features.join(","),
        })
    }
}

fn can_enable(chip: Chip, feature: &str) -> bool {
    match feature {
        "tgsplit" => has_feature(chip, "gfx90a-insts"),
        "real-true16" => has_feature(chip, "true16"),
        "enable-flat-scratch" => has_feature(chip, "flat-scratch-insts"),
        _ => CHOICES.contains(&feature) || has_feature(chip, feature),
    }
}

/// With a feature, LLVM turns off every one that implies it. If that is the chip's generation, it goes on to encode
/// instructions for another.
fn can_disable(chip: Chip, feature: &str) -> bool {
    let count = |changes: &str| BackEnd::describe(TRIPLE, chip.name(), changes).enabled.len();
    count(&format!("-{feature}")) + 1 >= count("")
}

fn target_id(text: &str) -> Result<TargetId> {
    let (name, settings) = text.split_at(text.find(':').unwrap_or(text.len()));
    let Some(canonical) = canonical_amd_chip(name).filter(|name| known().any(|chip| chip.name() == name)) else {
        let error = invalid(format!("unknown AMD chip `{name}`"));
        bail!(match name {
            "gfx940" | "gfx941" => error.help("it was withdrawn in favour of gfx942"),
            _ if name.starts_with("sm_") => error.help("NVIDIA's chips go in `#nvvm.target`"),
            _ => error
                .help("`--list-targets` shows the chips, such as gfx942 and gfx1100")
                .suggest(name, known().map(Chip::name)),
        });
    };
    Ok(format!("{canonical}{settings}").parse().map_err(|error: gpu_opt_objects::Error| invalid(error.to_string()))?)
}

fn code_object_version(attribute: &Parameters<'_>, options: &Options, chip: Chip) -> Result<u32> {
    let version = match (options.code.code_object_version, attribute.string("abi").as_deref().unwrap_or("600")) {
        (Some(version @ 4..=6), _) => version,
        (Some(version), _) => bail!(invalid(format!("the code object version must be 4, 5 or 6, not {version}"))),
        (None, "400" | "4") => 4,
        (None, "500" | "5") => 5,
        (None, "600" | "6") => 6,
        (None, abi) => bail!(invalid(format!("`abi` must be \"400\", \"500\" or \"600\", not \"{abi}\""))),
    };
    if chip.is_generic() && version < 6 {
        bail!(
            invalid(format!("{chip} needs code object version 6, not {version}"))
                .help("set `abi = \"600\"`, or name one chip")
        );
    }
    Ok(version)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_chip_table_agrees_with_llvm() {
        for name in BACK_END.chips.iter().filter(|name| !name.starts_with("generic")) {
            let chip = target_id(name).unwrap_or_else(|error| panic!("{error}")).chip;
            // gfx125x has both features, but its target ID may name neither: clang refuses `gfx1250:xnack+`.
            let is_selectable = |feature| has_feature(chip, feature) && !name.starts_with("gfx125");
            assert_eq!(chip.supports_xnack(), is_selectable("xnack-support"), "{chip}");
            assert_eq!(chip.supports_sramecc(), is_selectable("sramecc-support"), "{chip}");
            assert!(
                has_feature(chip, &format!("addressablelocalmemorysize{}", chip.workgroup_memory_limit())),
                "{chip}"
            );
        }
        assert!(CHOICES.iter().all(|choice| BACK_END.features.iter().any(|feature| feature == choice)));
    }
}
