//! Builds a target from a `#rocdl.target`.

use std::sync::Arc;

use gpu_opt_objects::amd::Chip;
use gpu_opt_passes::runner::recipes;
use gpu_opt_passes::{Diagnostic, Kind, Result, bail};

use super::chip::{BACK_END, Hardware};
use super::code_generator::RocdlGenerator;
use super::libraries::Libraries;
use super::linker::{MathModes, RocdlLinker, VERSION_FLAG};
use super::packager::HsacoPackager;
use super::{DIALECTS, TRIPLE, products};
use crate::codegen::pass_lists;
use crate::llvm::{FileKind, LineTables, LlvmModule, MachineSpec};
use crate::mends::{division, three_input_logic};
use crate::options::Options;
use crate::target::{Fallback, LlvmTarget, Lowering, Parameters, Profile};
use crate::vendors::common::Common;

const FLAGS: &[&str] = &["wave64", "no_wave64", "fast", "daz", "finite_only", "unsafe_math", "unsafe_sqrt"];

/// The target, and its chip.
pub(super) fn build(attribute: &Parameters<'_>, options: &Options, libraries: Libraries) -> Result<(LlvmTarget, Chip)> {
    let mut common = Common::new(attribute, options, &BACK_END.features, "amdgcn")?;
    let hardware = Hardware::new(attribute, &common.features, options)?;
    common.ignore("opts", !options.code.assembler_options.is_empty());
    common.ignore("--subgroup-size", options.code.subgroup_size.is_some_and(|lanes| lanes != hardware.wave_size));
    check_versions_of_linked_code(&common, hardware.code_object_version)?;
    attribute.warn_of_unknown_flags(FLAGS);

    let chip = hardware.id.chip;
    let mut features = hardware.features.clone();
    if chip.has_three_input_logic() && options.code.mends.is_on("three-input-logic") {
        features += &format!(",-{}", three_input_logic::FEATURE);
    }
    let allows_tf32 = options.code.allow_tf32 || options.code.fast_math || attribute.has_flag("fast");
    let profile = Profile {
        name: hardware.id.to_string(),
        alternatives: &["gfx90a", "gfx942", "gfx950", "gfx1100", "gfx1201", "gfx1250"],
        dialects: DIALECTS,
        lowering: recipes::own_variant(&products::name_of(&hardware))
            .always(&common.description_pass)
            .then(lowering(&hardware, &common.conversion_options)),
        architecture: common.architecture,
        intrinsic_prefix: "amdgcn",
        math_routine: |function, bits| format!("__ocml_{function}_f{bits}"),
        subgroup_size: hardware.wave_size,
        workgroup_memory_limit: chip.workgroup_memory_limit(),
        workgroup_memory_remedy: "use smaller tiles",
        controls: super::controls::of(chip),
        products: products::facts_of(&hardware, allows_tf32),
        machine: MachineSpec {
            triple: TRIPLE.into(),
            chip: chip.to_string(),
            features,
            level: common.level,
            position_independent: true,
        },
        fallback: Fallback::default(),
        passes: Some(&super::code_generator::PASSES),
        back_end_passes: Some(division::EXPANSION),
        numbers_calls: false,
        direct_output: FileKind::Object,
        hides_kernels: false,
        can_split: true,
        implied_names: Some(&["__oc*", "__printf*", "printf", "malloc", "free"]),
        allows_lockstep: true,
        records_positions: false,
        line_tables: Some(LineTables::Sections),
        link: common.link,
        link_files: common.files,
        unused_options: common.unused_options,
    };
    pass_lists::check_users_passes(&profile.machine, options)?;
    let shown_version = attribute.string("abi").unwrap_or_else(|| "600".into());
    let overrides_version = !shown_version.starts_with(&hardware.code_object_version.to_string());
    let target = LlvmTarget {
        profile,
        linker: Arc::new(RocdlLinker {
            hardware: hardware.clone(),
            modes: MathModes::of(attribute, options.code.fast_math),
            libraries,
        }),
        code_generator: Arc::new(RocdlGenerator { chip, wave_size: hardware.wave_size }),
        packager: Arc::new(HsacoPackager { hardware, overrides_version }),
    };
    Ok((target, chip))
}

fn check_versions_of_linked_code(common: &Common, version: u32) -> Result<()> {
    for library in &common.link {
        let theirs = LlvmModule::inspect(&library.bitcode, |module| module.flag(VERSION_FLAG)).ok().flatten();
        if let Some(theirs) = theirs.filter(|&theirs| theirs != u64::from(version) * 100) {
            let message = format!(
                "`{}` was built for code object version {}, but the target's is {version}",
                library.name,
                theirs / 100
            );
            bail!(
                Diagnostic::error(Kind::Link, message)
                    .help(format!("set `abi = \"{theirs}\"`, or rebuild it with `-mcode-object-version={version}`"))
            );
        }
    }
    Ok(())
}

fn lowering(hardware: &Hardware, conversion_options: &str) -> Lowering {
    let Hardware { id, wave_size, code_object_version, .. } = *hardware;
    let wave = format!("{{chip={} subgroup-size={wave_size}}}", id.chip);
    // Upstream's passes know a chip by its version alone, and for a generic one that of a member serves.
    let (major, minor, stepping) = id.chip.version();
    let chipset = format!("chipset=gfx{major}{minor:x}{stepping:x}");
    recipes::device_preparation(wave_size)
        .when(&["amdgpu.raw_buffer_atomic_*"], format!("amdgpu-emulate-atomics{{{chipset}}}"))
        .when(&["gpu.subgroup_mma_*"], format!("gpu-mma-to-rocdl{wave}"))
        .when(&["amdgpu.fat_raw_buffer_cast"], "amdgpu-resolve-strided-metadata,lower-affine")
        .then(recipes::narrow_floats(&format!("gpu-narrow-floats-to-rocdl{{chip={}}}", id.chip)))
        .when(&["gpu.shuffle", "gpu.subgroup_*"], format!("gpu-subgroup-to-rocdl{wave}"))
        .when(&["cf.assert"], "gpu-assert-to-trap")
        .when(&["gpu.printf"], "gpu-prints-to-rocdl")
        .when(
            &["gpu.block_dim", "gpu.block_id", "gpu.grid_dim", "gpu.global_id"],
            format!("gpu-dims-to-rocdl{{code-object-version={code_object_version}}}"),
        )
        .then(recipes::device_conversion(&format!(
            "convert-gpu-to-rocdl{{{chipset} runtime=HIP {conversion_options}}}"
        )))
        .when(&["builtin.unrealized_conversion_cast"], "reconcile-unrealized-casts")
        .when(&["llvm.alloca", "llvm.intr.stacksave"], "llvm-place-allocas{address-space=5}")
        .when(&["rocdl.mbcnt.lo"], "rocdl-drop-lane-ranges")
        .always("rocdl-mark-kernels")
}
