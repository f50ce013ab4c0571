//! `#nvvm.target`: NVIDIA's GPUs, through LLVM's NVPTX back end and NVIDIA's assembler.

mod assembler;
mod chip;
mod code_generator;
mod device;
mod linker;
mod log;
mod option_files;
mod packager;
mod pipelines;
mod products;
mod ptxas;
mod tables;
mod target;
mod toolkit;

use std::sync::Arc;

use gpu_opt_passes::Result;
use gpu_opt_passes::mlir::quote;

use self::toolkit::{Known, Toolkit};
use crate::options::Options;
use crate::target::{Component, LlvmTarget, Parameters, TargetAttr, TargetKind};

const TRIPLE: &str = "nvptx64-nvidia-cuda";
const DIALECTS: &[&str] = &["nvvm", "nvgpu"];

/// The built-in kind for `#nvvm.target`.
#[derive(Default)]
pub struct Nvvm {
    known: Arc<Known>,
}

impl Nvvm {
    /// Validates an `#nvvm.target`, for a target that builds on this one.
    pub fn target(&self, attribute: &Parameters<'_>, options: &Options) -> Result<LlvmTarget> {
        target::build(attribute, options, Toolkit::new(options, self.known.clone()))
    }
}

impl TargetKind for Nvvm {
    fn resolve(&self, attribute: &Parameters<'_>, options: &Options) -> Result<Option<Box<dyn TargetAttr>>> {
        if attribute.name() != "nvvm.target" {
            return Ok(None);
        }
        Ok(Some(Box::new(self.target(attribute, options)?)))
    }

    fn attribute_for(&self, name: &str, options: &Options) -> Option<String> {
        // The PTX version follows from the chip, unless the code asks for a later one.
        let asked =
            options.code.inherited_features.iter().filter_map(|it| it.strip_prefix("+ptx")?.parse::<u32>().ok()).max();
        let later = asked.filter(|&asked| chip::parse(name).is_ok_and(|chip| asked > chip.usual_ptx_version()));
        let features = later.map_or(String::new(), |version| format!(", features = \"+ptx{version}\""));
        name.starts_with("sm_").then(|| {
            format!("#nvvm.target<O = {}, chip = {}{features}>", options.code.opt_level.unwrap_or(2), quote(name))
        })
    }

    fn names(&self) -> Vec<String> {
        chip::known().iter().map(ToString::to_string).collect()
    }

    fn dialects(&self) -> &[&str] {
        DIALECTS
    }

    fn components(&self, options: &Options) -> Vec<Component> {
        Toolkit::new(options, self.known.clone()).components()
    }

    fn choices_for_device(&self, device: &str, options: &Options) -> Option<Vec<Options>> {
        device::choices_for_device(device, options)
    }

    fn replace_pass(&self, name: &str, options: &str) -> Result<Option<String>> {
        (name == "gpu-lower-to-nvvm-pipeline").then(|| pipelines::lower_to_nvvm(name, options)).transpose()
    }

    fn passes_before(&self, name: &str, _: &str, options: &Options, serializes: bool) -> String {
        let code = &options.code;
        let mut passes = Vec::new();
        if name != "convert-gpu-to-nvvm" {
            return String::new();
        }
        if !code.allow_tf32 && !code.fast_math && code.mends.is_on("single-tf32-products") {
            passes.push("gpu-mma-split-f32");
        }
        if serializes && code.mends.is_on("narrow-shuffles") {
            passes.push("gpu-shuffle-to-nvvm");
        }
        passes.join(",")
    }
}
