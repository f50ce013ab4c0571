//! `#rocdl.target`: AMD's GPUs, through LLVM's AMDGPU back end and lld.

mod chip;
mod division;
mod libraries;
mod pipelines;
mod target;

use std::sync::Arc;

use gpu_opt_passes::mlir::quote;

use self::target::RocdlTarget;
use crate::flow::DeviceLibraries;
use crate::llvm::canonical_amd_chip;
use crate::target::{LlvmTarget, Parameters, TargetAttr, TargetKind};
use crate::{Component, Options, Result};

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
        Ok(LlvmTarget::new(RocdlTarget::new(attribute, options, self.libraries.clone())?))
    }
}

impl TargetKind for Rocdl {
    fn resolve(&self, attribute: &Parameters<'_>, options: &Options) -> Result<Option<Box<dyn TargetAttr>>> {
        (attribute.name() == "rocdl.target").then(|| Ok(Box::new(self.target(attribute, options)?) as _)).transpose()
    }

    fn attribute_for(&self, name: &str, options: &Options) -> Option<String> {
        let (level, version) = (options.opt_level.unwrap_or(2), options.code_object_version.unwrap_or(6));
        let is_ours = name.starts_with("gfx") || canonical_amd_chip(name).is_some();
        let wave = options.subgroup_size.map(|lanes| format!("+wavefrontsize{lanes}"));
        let is_mode = |feature: &&String| {
            let mode = feature.trim_start_matches(['+', '-']);
            matches!(mode, "xnack" | "sramecc" | "cumode") && !name.contains(mode)
                || wave.is_none() && feature.starts_with("+wavefrontsize")
        };
        let features: Vec<_> =
            options.inherited_features.iter().filter(is_mode).chain(&wave).map(String::as_str).collect();
        let (chip, features) = (quote(name), quote(features.join(",")));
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

    fn replace_pass(&self, name: &str, options: &str) -> Result<Option<String>> {
        pipelines::replace(name, options)
    }
}
