//! AMD's named pipeline, and an upstream pass whose option would otherwise be lost.

use gpu_opt_passes::Result;
use gpu_opt_passes::pipeline::PassOptions;

use crate::vendors::preset::{Preset, SHARED_OPTIONS};

pub(super) fn replace(name: &str, options: &str) -> Result<Option<String>> {
    match name {
        "gpu-lower-to-rocdl-pipeline" => lower_to_rocdl(name, options).map(Some),
        "rocdl-attach-target" => attach_target(name, options),
        _ => Ok(None),
    }
}

fn lower_to_rocdl(name: &str, options: &str) -> Result<String> {
    let own = ["triple", "chip", "features", "abi", "wave64", "binary-format", "cmd-options"];
    let options = PassOptions::parse(name, options, &[&own[..], SHARED_OPTIONS].concat())?;
    let mut preset = Preset::new("rocdl.target", &options)?;
    for key in ["triple", "chip", "features", "abi"] {
        preset.parameter(key, options.text(key));
    }
    preset.flags(options.switch("wave64")?.map(|on| if on { "wave64" } else { "no_wave64" }.to_owned()));
    preset.finish(options.text("binary-format"))
}

/// Upstream takes wave64 as the default and records nothing for it, so asking for it would give the chip's own size.
fn attach_target(name: &str, text: &str) -> Result<Option<String>> {
    let known = [
        "module",
        "triple",
        "chip",
        "features",
        "abi",
        "O",
        "wave64",
        "fast",
        "daz",
        "finite-only",
        "unsafe-math",
        "correct-sqrt",
        "l",
    ];
    let options = PassOptions::parse(name, text, &known)?;
    let features = options.text("features").into_iter().chain(["+wavefrontsize64"]).collect::<Vec<_>>().join(",");
    Ok((options.switch("wave64")? == Some(true)).then(|| format!("{name}{{{text} features=\"{features}\"}}")))
}
