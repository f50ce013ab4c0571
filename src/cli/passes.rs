//! The options that name passes.

use gpu_opt_passes::{Diagnostic, Kind, Result};

use crate::driver::Pipeline;

#[derive(clap::Args)]
pub struct Passes {
    /// Run this pipeline, as in builtin.module(gpu.module(cse),gpu-compile)
    #[arg(long, short, value_name = "TEXT", help_heading = "Passes")]
    pass_pipeline: Option<String>,
    /// Each pass that was given as a flag of its own, as NAME or NAME=OPTIONS, in order.
    #[arg(long, hide = true)]
    pass: Vec<String>,
}

impl Passes {
    pub fn pipeline(&self) -> Result<Pipeline> {
        let Some(text) = &self.pass_pipeline else {
            let flags = self.pass.iter().map(|flag| flag.split_once('=').unwrap_or((flag, "")));
            return Ok(flags.fold(Pipeline::new(), |pipeline, (name, options)| pipeline.pass(name, options)));
        };
        if !self.pass.is_empty() {
            let error = Diagnostic::error(Kind::Usage, "`--pass-pipeline` cannot be used with passes as flags");
            return Err(error.help("put every pass in the pipeline").into());
        }
        Pipeline::parse(text)
    }
}
