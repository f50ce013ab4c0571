//! Builds a target from an `#nvvm.target`.

use std::sync::Arc;

use gpu_opt_objects::interface::COMMENT;
use gpu_opt_objects::nvidia::{Chip, Variant};
use gpu_opt_passes::runner::recipes;
use gpu_opt_passes::{Diagnostic, Kind, Result, bail};

use super::assembler::Assembler;
use super::chip::{self, BACK_END};
use super::code_generator::NvvmGenerator;
use super::linker::{NvvmLinker, routine};
use super::packager::CubinPackager;
use super::toolkit::Toolkit;
use super::{DIALECTS, TRIPLE};
use crate::codegen::pass_lists;
use crate::llvm::{FileKind, LineTables, MachineSpec};
use crate::options::{DeviceLibs, Options, Payload};
use crate::target::{Controls, Fallback, Limit, LlvmTarget, Lowering, Parameters, Profile};
use crate::vendors::common::Common;

const ASSEMBLER_FLAG: &str = "ptxas-cmd-options";
const WARP_SIZE: u32 = Chip::WARP_SIZE;
/// The attribute's default chip, and the oldest that CUDA 13 has.
const DEFAULT_CHIPS: [u32; 2] = [50, 75];

const CONTROLS: Controls = Controls {
    workgroup_scope: "block",
    device_scope: "device",
    remote_workgroup_access: Some("llvm.nvvm.mapa"),
    // `shim/mends/denormal_atomics.cpp` reads this.
    device_memory_marks: &["gpu_opt.may_flush"],
    registers: Limit { attribute: "nvvm.maxnreg", range: 24..=255, unit: 1 },
    waves: None,
    preloads_arguments: false,
    carry: Some(|line| format!("{COMMENT}{line}\n")),
    lane_syncs: None,
};

pub(super) fn build(attribute: &Parameters<'_>, options: &Options, toolkit: Arc<Toolkit>) -> Result<LlvmTarget> {
    if let Some(triple) =
        attribute.string("triple").filter(|it| it.split('-').next() != Some("nvptx64") || it.contains("nvcl"))
    {
        bail!(Diagnostic::error(Kind::Target, format!("kernels for CUDA need the triple `{TRIPLE}`, not `{triple}`")));
    }
    if let Some(lanes) = options.code.subgroup_size.filter(|&lanes| lanes != WARP_SIZE) {
        bail!(Diagnostic::error(Kind::Target, format!("NVIDIA's subgroups have {WARP_SIZE} lanes, not {lanes}")));
    }
    let mut common = Common::new(attribute, options, &BACK_END.features, "nvptx64")?;
    common.ignore("--code-object-version", options.code.code_object_version.is_some());
    common.ignore("--device-libs", options.code.device_libs != DeviceLibs::Auto);
    common.ignore(
        "opts",
        !options.code.assembler_options.is_empty()
            && matches!(options.code.payload, Some(Payload::Llvm | Payload::Isa)),
    );
    let [default, newer] = DEFAULT_CHIPS.map(|sm| Chip::new(sm, Variant::Portable));
    let named = attribute.string("chip").map(|name| chip::parse(&name)).transpose()?;
    let replaces_chip = named.is_none()
        && Assembler { toolkit: &toolkit, chip: default, level: 0, options: &[] }.accepts_chip() == Some(false);
    let chip = named.unwrap_or(if replaces_chip { newer } else { default });
    // `+ptx60` is what upstream's passes attach when they are told nothing.
    let features: Vec<_> =
        common.features.iter().filter(|(name, _)| !(replaces_chip && name == "ptx60")).cloned().collect();
    let requested = chip::requested_ptx(chip, &features)?;
    attribute.warn_of_unknown_flags(&["fast", "ftz", ASSEMBLER_FLAG]);

    let machine = |ptx_version: u32| MachineSpec {
        triple: TRIPLE.into(),
        chip: chip.to_string(),
        features: format!("+ptx{ptx_version}"),
        level: common.level,
        position_independent: false,
    };
    // An instruction may be newer than the chip's first PTX version, which may be raised unless it was asked for.
    let later_versions = chip::later_ptx_versions(chip.usual_ptx_version()).filter(|_| requested.is_none());
    let fast = attribute.has_flag("fast") || options.code.fast_math;
    let allows_tf32 = fast || options.code.allow_tf32;
    let profile = Profile {
        name: chip.to_string(),
        alternatives: &["sm_75", "sm_80", "sm_89", "sm_90a", "sm_100a", "sm_120a"],
        dialects: DIALECTS,
        lowering: recipes::own_variant(&chip.to_string()).always(&common.description_pass).then(lowering(
            chip,
            allows_tf32,
            &common.conversion_options,
        )),
        architecture: common.architecture,
        intrinsic_prefix: "nvvm",
        math_routine: routine,
        subgroup_size: WARP_SIZE,
        workgroup_memory_limit: Chip::MAX_STATIC_SHARED_MEMORY,
        workgroup_memory_remedy: "take the rest as dynamic shared memory, with `gpu.dynamic_shared_memory` and a size at the launch",
        controls: CONTROLS,
        products: super::products::facts_of(chip, allows_tf32),
        machine: machine(requested.unwrap_or(chip.usual_ptx_version())),
        fallback: Fallback { machines: later_versions.map(machine).collect(), signs: super::log::TOO_OLD },
        passes: Some(&super::code_generator::PASSES),
        back_end_passes: None,
        numbers_calls: true,
        direct_output: FileKind::Assembly,
        hides_kernels: false,
        can_split: true,
        implied_names: None,
        allows_lockstep: true,
        records_positions: false,
        // The assembler rejects debug sections in code that it is to optimize.
        line_tables: Some(LineTables::Directives),
        link: common.link,
        link_files: common.files,
        unused_options: common.unused_options,
    };
    pass_lists::check_users_passes(&profile.machine, options)?;
    let linker = NvvmLinker { toolkit: toolkit.clone(), fast, ftz: fast || attribute.has_flag("ftz") };
    let mut assembler_options =
        [options.code.assembler_options.clone(), attribute.flag_strings(ASSEMBLER_FLAG)].concat();
    let sets_debug_level =
        |option: &String| ["-lineinfo", "--generate-line-info", "-g", "--device-debug"].contains(&&**option);
    if options.code.line_tables && !assembler_options.iter().any(sets_debug_level) {
        assembler_options.push("-lineinfo".into());
    }
    let packager = CubinPackager { toolkit, chip, level: common.level, assembler_options, replaces_chip };
    Ok(LlvmTarget {
        profile,
        linker: Arc::new(linker),
        code_generator: Arc::new(NvvmGenerator),
        packager: Arc::new(packager),
    })
}

fn lowering(chip: Chip, allows_tf32: bool, conversion_options: &str) -> Lowering {
    let products = if allows_tf32 { "gpu-mma-match-layouts" } else { "gpu-mma-match-layouts,gpu-mma-split-f32" };
    Lowering::new()
        .when(&["nvgpu.mma.sync"], "nvgpu-bf16-to-nvvm")
        .when(&["nvgpu.*"], "convert-nvgpu-to-nvvm,nvgpu-erase-descriptor-types")
        .then(recipes::device_preparation(WARP_SIZE))
        .then(recipes::narrow_floats(&format!("gpu-narrow-floats-to-nvvm{{chip={chip}}}")))
        .when(&["gpu.subgroup_mma_compute"], products)
        .when(&["gpu.subgroup_mma_elementwise", "gpu.subgroup_mma_constant_matrix"], "gpu-mma-elementwise-to-nvvm")
        .when(&["gpu.shuffle", "gpu.subgroup_*"], format!("gpu-subgroup-to-nvvm{{chip={chip}}}"))
        .when(&["gpu.block_dim", "gpu.global_id"], "gpu-fold-block-sizes")
        .when(&["llvm.atomicrmw"], "nvvm-fence-atomics")
        .when(&["gpu.printf", "cf.assert"], "gpu-prints-to-nvvm")
        .then(recipes::device_conversion(&format!("convert-gpu-to-nvvm{{{conversion_options}}}")))
        .when(&["nvvm.wmma.load"], "nvvm-load-small-fragments")
        .when(&["nvvm.*"], "convert-nvvm-to-llvm")
        .when(&["builtin.unrealized_conversion_cast"], "reconcile-unrealized-casts")
        .when(&["llvm.alloca"], "llvm-place-allocas{address-space=0}")
        .always("nvvm-mark-kernels")
}
