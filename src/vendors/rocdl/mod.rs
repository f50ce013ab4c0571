//! `#rocdl.target`: AMD's GPUs, through LLVM's AMDGPU back end and lld.

mod chip;
mod code_generator;
mod controls;
mod libraries;
mod linker;
mod packager;
mod pipelines;
mod products;
mod target;

use std::sync::Arc;

use gpu_opt_objects::amd::Chip;
use gpu_opt_passes::Result;
use gpu_opt_passes::mlir::quote;

use self::libraries::Libraries;
use super::device_libraries::DeviceLibraries;
use crate::llvm::canonical_amd_chip;
use crate::options::Options;
use crate::target::{Component, LlvmTarget, Parameters, TargetAttr, TargetKind};

const TRIPLE: &str = "amdgcn-amd-amdhsa";
const DIALECTS: &[&str] = &["rocdl", "amdgpu"];

/// The built-in kind for `#rocdl.target`.
#[derive(Default)]
pub struct Rocdl {
    libraries: Arc<DeviceLibraries>,
}

impl Rocdl {
    /// Validates a `#rocdl.target`, for a target that builds on this one.
    pub fn target(&self, attribute: &Parameters<'_>, options: &Options) -> Result<LlvmTarget> {
        Ok(self.target_and_chip(attribute, options)?.0)
    }

    pub(super) fn target_and_chip(&self, attribute: &Parameters<'_>, options: &Options) -> Result<(LlvmTarget, Chip)> {
        target::build(attribute, options, Libraries::new(self.libraries.clone(), options))
    }
}

impl TargetKind for Rocdl {
    fn resolve(&self, attribute: &Parameters<'_>, options: &Options) -> Result<Option<Box<dyn TargetAttr>>> {
        if attribute.name() != "rocdl.target" {
            return Ok(None);
        }
        Ok(Some(Box::new(self.target(attribute, options)?)))
    }

    fn attribute_for(&self, name: &str, options: &Options) -> Option<String> {
        let level = options.code.opt_level.unwrap_or(2);
        let version = options.code.code_object_version.unwrap_or(6);
        let is_ours = name.starts_with("gfx") || canonical_amd_chip(name).is_some();
        let wave = options.code.subgroup_size.map(|lanes| format!("+wavefrontsize{lanes}"));
        let is_mode = |feature: &&String| {
            let mode = feature.trim_start_matches(['+', '-']);
            matches!(mode, "xnack" | "sramecc" | "cumode") && !name.contains(mode)
                || wave.is_none() && feature.starts_with("+wavefrontsize")
        };
        let features: Vec<_> =
            options.code.inherited_features.iter().filter(is_mode).chain(&wave).map(String::as_str).collect();
        let chip = quote(name);
        let features = quote(features.join(","));
        is_ours
            .then(|| format!("#rocdl.target<O = {level}, chip = {chip}, features = {features}, abi = \"{version}00\">"))
    }

    fn names(&self) -> Vec<String> {
        chip::known().map(|chip| chip.name().to_owned()).collect()
    }

    fn dialects(&self) -> &[&str] {
        DIALECTS
    }

    fn components(&self, options: &Options) -> Vec<Component> {
        libraries::components(options)
    }

    fn choices_for_device(&self, device: &str, options: &Options) -> Option<Vec<Options>> {
        let usual = options.clone().target(device);
        let is_open = device.starts_with("gfx") && options.code.code_object_version.is_none();
        // ROCm before 6.3 cannot load version 6.
        is_open.then(|| vec![usual.clone(), usual.code_object_version(5)])
    }

    fn replace_pass(&self, name: &str, options: &str) -> Result<Option<String>> {
        pipelines::replace(name, options)
    }

    fn passes_before(&self, name: &str, pass_options: &str, options: &Options, serializes: bool) -> String {
        let mends = &options.code.mends;
        let mut passes = Vec::new();
        if name != "convert-gpu-to-rocdl" || !serializes {
            return String::new();
        }
        if mends.is_on("narrow-shuffles") {
            passes.push("gpu-shuffle-to-rocdl");
        }
        if mends.is_on("printed-strings") && pass_options.split_whitespace().any(|option| option == "runtime=HIP") {
            passes.extend(["gpu-lower-prints", "gpu-prints-to-rocdl"]);
        }
        passes.join(",")
    }
}
