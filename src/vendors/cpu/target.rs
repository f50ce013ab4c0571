//! Makes a GPU's target one that compiles for the host.

use std::sync::Arc;

use gpu_opt_objects::cpu;
use gpu_opt_passes::runner::recipes;
use gpu_opt_tensors::Chip;

use super::linker::CpuLinker;
use super::packager::LibraryPackager;
use crate::codegen::generate::PlainGenerator;
use crate::llvm::{FileKind, MachineSpec};
use crate::target::{Controls, Fallback, LlvmTarget, Profile};

/// The line tables let the runtime say which barrier or trap it was.
const LINE_TABLES: &str =
    "gpu-flatten-locations,ensure-debug-info-scope-on-llvm-func{emission-kind=DebugDirectivesOnly}";

/// The workgroup memory that products may count on, whichever of the usual chips the host stands for.
const TILE_MEMORY: u64 = 48 << 10;

/// `shared_memory` is the most for a block, static and dynamic together. `permute_reach` is in lanes.
pub(super) fn build(gpu: LlvmTarget, shared_memory: u64, permute_reach: u32) -> LlvmTarget {
    let profile = Profile {
        name: format!("{}:{}", cpu::DEVICE, gpu.profile.name),
        // The host has none of the instructions for narrow floats.
        lowering: recipes::own_variant(cpu::DEVICE)
            .then(recipes::narrow_floats("gpu-expand-narrow-floats"))
            .then(gpu.profile.lowering.clone())
            .always(LINE_TABLES),
        machine: MachineSpec::host(gpu.profile.machine.level),
        // The kernel table has a section of its own.
        controls: Controls { carry: None, ..gpu.profile.controls.clone() },
        products: Chip {
            name: Some(cpu::DEVICE.into()),
            workgroup_memory: gpu.profile.workgroup_memory_limit.min(TILE_MEMORY),
            static_workgroup_memory: TILE_MEMORY,
            ..Chip::portable()
        },
        fallback: Fallback::default(),
        passes: None,
        alternatives: &[],
        back_end_passes: None,
        numbers_calls: false,
        direct_output: FileKind::Object,
        hides_kernels: true,
        can_split: false,
        implied_names: None,
        records_positions: true,
        line_tables: None,
        ..gpu.profile.clone()
    };
    LlvmTarget {
        profile,
        linker: Arc::new(CpuLinker { gpu, shared_memory, permute_reach }),
        code_generator: Arc::new(PlainGenerator),
        packager: Arc::new(LibraryPackager),
    }
}
