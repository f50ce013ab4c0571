//! NVIDIA's named pipeline.

use gpu_opt_passes::Result;
use gpu_opt_passes::pipeline::PassOptions;

use crate::vendors::preset::{Preset, SHARED_OPTIONS, literal};

/// Takes upstream's options. Unlike upstream's, it derives the PTX version from the chip unless one is given.
pub(super) fn lower_to_nvvm(name: &str, options: &str) -> Result<String> {
    let own =
        ["cubin-triple", "cubin-chip", "cubin-features", "cubin-format", "ptxas-cmd-options", "allow-pattern-rollback"];
    let options = PassOptions::parse(name, options, &[&own[..], SHARED_OPTIONS].concat())?;
    let mut preset = Preset::new("nvvm.target", &options)?;
    for key in ["triple", "chip", "features"] {
        preset.parameter(key, options.text(&format!("cubin-{key}")));
    }
    let words: Vec<_> =
        options.text("ptxas-cmd-options").into_iter().flat_map(str::split_whitespace).map(literal).collect();
    preset.flags((!words.is_empty()).then(|| format!("\"ptxas-cmd-options\" = [{}]", words.join(", "))));
    preset.finish(options.text("cubin-format"))
}
