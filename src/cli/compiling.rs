//! The flags that every command which compiles takes, whatever it does with the result.

use std::path::PathBuf;

use clap::builder::PossibleValuesParser;

use super::console::Failure;
use super::settings::{CacheGroup, CompilingGroup, Flags, ToolkitGroup};
use super::{files, object_files};
use crate::mends::MENDS;
use crate::options::Options;
use crate::support::input::LinkInput;

#[derive(clap::Args)]
#[command(mut_arg("jobs", |flag| flag.short('j')))]
pub struct Compiling {
    #[command(flatten)]
    compiling: Flags<CompilingGroup>,
    #[command(flatten)]
    toolkits: Flags<ToolkitGroup>,
    #[command(flatten)]
    cache: Flags<CacheGroup>,
    /// Write what each stage makes to files in DIR
    #[arg(long, value_name = "DIR")]
    save_temps: Option<PathBuf>,
    /// Turn off these workarounds of LLVM's and MLIR's faults
    #[arg(long, hide = true, value_name = "NAME,…", value_delimiter = ',', value_parser = mend_names())]
    without_mend: Vec<String>,
}

fn mend_names() -> PossibleValuesParser {
    PossibleValuesParser::new(MENDS.iter().map(|mend| mend.name))
}

impl Compiling {
    /// The options for a command, which from then on writes to none of the files that they link.
    pub fn options(&self) -> Result<Options, Failure> {
        let mut options = self.compiling.apply(Options::new())?;
        options = self.toolkits.apply(options)?;
        options = self.cache.apply(options)?;
        for input in &options.tools.link {
            if let LinkInput::File(path) = input {
                files::protect([path])?;
            }
        }
        if let Some(folder) = &self.save_temps {
            options = options.save_stages(object_files::stage_writer(folder)?);
        }
        for name in &self.without_mend {
            options = options.without_mend(name);
        }
        Ok(options)
    }
}
