//! `#nvvm.target`: NVIDIA's GPUs, through LLVM's NVPTX back end and NVIDIA's assembler.

mod assembler;
mod chip;
mod device;
mod log;
mod pipelines;
mod target;
mod tiles;
mod toolkit;

use std::sync::Arc;

use gpu_opt_passes::mlir::quote;

pub(crate) use self::device::choices_for_device;
use self::target::NvvmTarget;
use self::toolkit::Toolkit;
use crate::flow::DeviceLibraries;
use crate::target::{LlvmTarget, Parameters, TargetAttr, TargetKind};
use crate::{Component, Options, Result};

const TRIPLE: &str = "nvptx64-nvidia-cuda";
const DIALECTS: &[&str] = &["nvvm", "nvgpu"];

/// The built-in kind for `#nvvm.target`.
#[derive(Default)]
pub struct Nvvm {
    libraries: Arc<DeviceLibraries>,
}

impl Nvvm {
    /// Validates an `#nvvm.target`, for a target that builds on this one.
    pub fn target(&self, attribute: &Parameters<'_>, options: &Options) -> Result<LlvmTarget> {
        Ok(LlvmTarget::new(NvvmTarget::new(attribute, options, Toolkit::new(options, self.libraries.clone()))?))
    }
}

impl TargetKind for Nvvm {
    fn resolve(&self, attribute: &Parameters<'_>, options: &Options) -> Result<Option<Box<dyn TargetAttr>>> {
        (attribute.name() == "nvvm.target").then(|| Ok(Box::new(self.target(attribute, options)?) as _)).transpose()
    }

    fn attribute_for(&self, name: &str, options: &Options) -> Option<String> {
        // The PTX version follows from the chip, unless the code asks for a later one.
        let asked =
            options.inherited_features.iter().filter_map(|it| it.strip_prefix("+ptx")?.parse::<u32>().ok()).max();
        let later = asked.filter(|&asked| chip::parse(name).is_ok_and(|chip| asked > chip::default_ptx(chip)));
        let features = later.map_or(String::new(), |version| format!(", features = \"+ptx{version}\""));
        name.starts_with("sm_")
            .then(|| format!("#nvvm.target<O = {}, chip = {}{features}>", options.opt_level.unwrap_or(2), quote(name)))
    }

    fn names(&self) -> Vec<String> {
        chip::known().iter().map(ToString::to_string).collect()
    }

    fn dialects(&self) -> &[&str] {
        DIALECTS
    }

    fn components(&self, options: &Options) -> Vec<Component> {
        Toolkit::new(options, self.libraries.clone()).components()
    }

    fn replace_pass(&self, name: &str, options: &str) -> Result<Option<String>> {
        (name == "gpu-lower-to-nvvm-pipeline").then(|| pipelines::lower_to_nvvm(name, options)).transpose()
    }
}
