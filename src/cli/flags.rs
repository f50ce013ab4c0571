//! The flags of a compile, for a program that takes them from its own users.

use std::ffi::OsString;

use clap::Parser;
use gpu_opt_passes::{Diagnostic, Kind, Result};

use super::compiling::Compiling;
use super::drop_in::DropIn;
use super::passes::Passes;
use crate::driver::Pipeline;
use crate::options::{Options, Payload};

#[derive(Parser)]
#[command(no_binary_name = true, args_override_self = true)]
struct Words {
    #[arg(long)]
    format: Option<Payload>,
    #[command(flatten)]
    compiling: Compiling,
    #[command(flatten)]
    passes: Passes,
    #[command(flatten)]
    drop_in: DropIn,
}

/// What some flags say.
pub struct Flags {
    /// All but the passes.
    pub options: Options,
    /// The passes.
    pub pipeline: Pipeline,
    /// The threads that were asked for, or 0.
    pub jobs: usize,
}

impl Flags {
    /// Reads `words` as the command would, except that a pass is `--pass=NAME`.
    pub fn parse(words: Vec<OsString>) -> Result<Self> {
        let words = Words::try_parse_from(words).map_err(|error| {
            let text = error.to_string();
            Diagnostic::error(Kind::Usage, text.lines().next().unwrap_or_default().trim_start_matches("error: "))
        })?;
        let options = words.format.into_iter().fold(words.drop_in.apply(words.compiling.options()?), Options::payload);
        Ok(Self { options, pipeline: words.passes.pipeline()?, jobs: words.compiling.jobs.unwrap_or(0) })
    }
}
