//! `gpu-opt cache`: counts or removes what a cache holds.

use gpu_opt_passes::{Diagnostic, Kind};

use super::console::Failure;
use super::files;
use super::settings::{CacheGroup, Flags};
use crate::options::Options;

#[derive(clap::Args)]
pub struct CacheArgs {
    action: Action,
    #[command(flatten)]
    location: Flags<CacheGroup>,
    /// Write JSON
    #[arg(long)]
    json: bool,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Action {
    Stats,
    Clear,
}

pub fn run(args: &CacheArgs) -> Result<(), Failure> {
    let unnamed =
        || Diagnostic::error(Kind::Usage, "no cache is named").help("pass `--cache=DIR`, or set GPU_OPT_CACHE");
    let cache = args.location.apply(Options::default())?.control.cache.ok_or_else(unnamed)?;
    if args.action == Action::Clear {
        cache.clear()?;
    }
    let stats = cache.stats()?;
    let text = match args.json {
        true => format!("{:#}\n", serde_json::json!({ "version": 1, "entries": stats.entries, "bytes": stats.bytes })),
        false => format!("cache    {cache}\nentries  {}\nbytes    {}\n", stats.entries, stats.bytes),
    };
    files::print(text.as_bytes())
}
