//! The CPU device's target. It takes a GPU target's own lowering and supplies the intrinsics, so a kernel that runs
//! here also shows that lowering to be right.
//!
//! MLIR accepts only its own target attributes, so this one is a vendor's with the flag `cpu`.

mod entries;
mod intrinsics;
mod linker;
mod math;
mod matrices;
mod packager;
mod sites;
mod target;
mod whole_wave;

use gpu_opt_objects::cpu::DEVICE;
use gpu_opt_objects::nvidia;
use gpu_opt_passes::Result;

use super::{Nvvm, Rocdl};
use crate::options::Options;
use crate::target::{Parameters, TargetAttr, TargetKind};

/// What `cpu` stands for, at 32 lanes and at 64.
const DEFAULT_CHIPS: [&str; 2] = ["sm_80", "gfx942"];
/// The target for AMD's dialects at 32 lanes.
const NARROW_AMD_TARGET: &str = "cpu:gfx1100";

pub(super) struct Cpu;

impl TargetKind for Cpu {
    fn resolve(&self, attribute: &Parameters<'_>, options: &Options) -> Result<Option<Box<dyn TargetAttr>>> {
        if !attribute.claim_flag(DEVICE) {
            return Ok(None);
        }
        let target = match attribute.name() {
            "nvvm.target" => {
                let gpu = Nvvm::default().target(attribute, options)?;
                target::build(gpu, nvidia::Chip::MAX_SHARED_MEMORY, nvidia::Chip::WARP_SIZE)
            }
            "rocdl.target" => {
                let (gpu, chip) = Rocdl::default().target_and_chip(attribute, options)?;
                let permute_reach = chip.permute_reach(gpu.profile.subgroup_size);
                target::build(gpu, chip.workgroup_memory_limit(), permute_reach)
            }
            _ => return Ok(None),
        };
        Ok(Some(Box::new(target)))
    }

    fn attribute_for(&self, name: &str, options: &Options) -> Option<String> {
        let chip = match name.strip_prefix(DEVICE)? {
            "" => DEFAULT_CHIPS[usize::from(options.code.subgroup_size == Some(64))],
            rest => rest.strip_prefix(':')?,
        };
        let plain =
            Rocdl::default().attribute_for(chip, options).or_else(|| Nvvm::default().attribute_for(chip, options))?;
        Some(format!("{}, flags = {{{DEVICE}}}>", plain.strip_suffix('>')?))
    }

    fn names(&self) -> Vec<String> {
        vec![DEVICE.into()]
    }

    /// There are two because a vendor's dialects need that vendor's lowering.
    fn choices_for_device(&self, device: &str, options: &Options) -> Option<Vec<Options>> {
        let plain = options.clone().target(DEVICE);
        let for_amd = match options.code.subgroup_size {
            None => Some(plain.clone().subgroup_size(64)),
            Some(32) => Some(options.clone().target(NARROW_AMD_TARGET)),
            Some(_) => None,
        };
        (device == DEVICE).then(|| [plain].into_iter().chain(for_amd).collect())
    }
}
