//! The options that name passes.

use gpu_opt_passes::{Diagnostic, Kind, Result};

use crate::driver::Pipeline;

// With a doc comment, clap would take that for the description of each command that has these flags.
#[allow(missing_docs)]
#[derive(clap::Args)]
pub struct Passes {
    /// Run this pipeline, as in builtin.module(gpu.module(cse),gpu-compile)
    #[arg(long, short, value_name = "TEXT", help_heading = "Passes")]
    pub pass_pipeline: Option<String>,
    /// Each pass that was given as a flag of its own, as NAME or NAME=OPTIONS, in order.
    #[arg(long, hide = true)]
    pub pass: Vec<String>,
}

impl Passes {
    /// It is an error if both a pipeline and single passes are given.
    pub fn pipeline(&self) -> Result<Pipeline> {
        let Some(text) = &self.pass_pipeline else {
            let mut pipeline = Pipeline::new();
            for flag in &self.pass {
                let (name, options) = flag.split_once('=').unwrap_or((flag, ""));
                pipeline = pipeline.pass(name, options);
            }
            return Ok(pipeline);
        };
        if !self.pass.is_empty() {
            let error = Diagnostic::error(Kind::Usage, "`--pass-pipeline` cannot be used with passes as flags");
            return Err(error.help("put every pass in the pipeline").into());
        }
        Pipeline::parse(text)
    }
}
