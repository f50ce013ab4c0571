//! Builds the `gpu-compile` that a vendor's named pipeline stands for.

use gpu_opt_passes::mlir::quote;
use gpu_opt_passes::pipeline::PassOptions;
use gpu_opt_passes::{Diagnostic, Kind, Result};

use crate::options::Payload;

/// The options that both vendors' pipelines have.
pub(super) const SHARED_OPTIONS: &[&str] =
    &["opt-level", "index-bitwidth", "kernel-bare-ptr-calling-convention", "host-bare-ptr-calling-convention"];

/// `text` as an MLIR string that can stand inside a single-quoted pass option.
pub(super) fn literal(text: &str) -> String {
    quote(text).replace('\'', "\\27")
}

pub(super) struct Preset {
    attribute: &'static str,
    parameters: Vec<String>,
    names_chip: bool,
    options: Vec<String>,
}

impl Preset {
    pub fn new(attribute: &'static str, options: &PassOptions) -> Result<Self> {
        let switch = |key| Ok::<_, gpu_opt_passes::Error>(options.switch(key)?.unwrap_or(false));
        let settings = vec![
            format!("index-bitwidth={}", options.get::<u32>("index-bitwidth")?.unwrap_or(0)),
            format!("bare-pointers={}", switch("kernel-bare-ptr-calling-convention")?),
            format!("host-bare-pointers={}", switch("host-bare-ptr-calling-convention")?),
        ];
        let level = format!("O = {}", options.get::<u8>("opt-level")?.unwrap_or(2));
        Ok(Self { attribute, parameters: vec![level], names_chip: false, options: settings })
    }

    pub fn parameter(&mut self, key: &str, value: Option<&str>) {
        self.names_chip |= key == "chip" && value.is_some();
        self.parameters.extend(value.map(|value| format!("{key} = {}", literal(value))));
    }

    pub fn flags(&mut self, entries: Option<String>) {
        self.parameters.extend(entries.map(|entries| format!("flags = {{{entries}}}")));
    }

    /// A chip that is named replaces the modules' targets. Otherwise those stand, and modules without any get the default.
    pub fn finish(mut self, format: Option<&str>) -> Result<String> {
        if let Some(format) = format {
            format
                .parse::<Payload>()
                .map_err(|why| Diagnostic::error(Kind::Usage, format!("unknown format `{format}`: {why}")))?;
            self.options.push(format!("format={format}"));
        }
        let key = if self.names_chip { "targets" } else { "default-targets" };
        Ok(format!(
            "gpu-compile{{{key}='#{}<{}>' {}}}",
            self.attribute,
            self.parameters.join(", "),
            self.options.join(" ")
        ))
    }
}
