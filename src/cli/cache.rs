//! The options that name a cache, and `gpu-opt cache`.

use std::ffi::OsString;

use gpu_opt_passes::{Diagnostic, Kind};

use super::console::Failure;
use super::files;
use crate::cache::Cache;

#[derive(clap::Args)]
pub struct CacheLocation {
    /// Keep objects in this folder, or at redis://HOST
    #[arg(long, value_name = "DIR|URL", env = "GPU_OPT_CACHE", hide_env_values = true)]
    cache: Option<OsString>,
    /// The most that a cache folder holds, as in 500M [default: 1G]
    #[arg(long, value_name = "SIZE", env = "GPU_OPT_CACHE_SIZE", value_parser = parse_size)]
    cache_size: Option<Size>,
}

#[derive(clap::Args)]
pub struct CacheArgs {
    action: Action,
    #[command(flatten)]
    location: CacheLocation,
    /// Write JSON
    #[arg(long)]
    json: bool,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Action {
    Stats,
    Clear,
}

/// `None` for an empty variable, which counts as unset.
type Size = Option<u64>;

fn parse_size(text: &str) -> Result<Size, &'static str> {
    if text.is_empty() {
        return Ok(None);
    }
    let (digits, unit) = text.split_at(text.find(|c: char| !c.is_ascii_digit()).unwrap_or(text.len()));
    let unit = unit.to_ascii_uppercase();
    let power =
        ["", "K", "M", "G", "T"].iter().position(|prefix| *prefix == unit.trim_end_matches('B').trim_end_matches('I'));
    let size =
        digits.parse().ok().zip(power).and_then(|(number, power): (u64, _)| number.checked_mul(1 << (10 * power)));
    size.map(Some).ok_or("give a whole number, with K, M, G or T after it if need be")
}

impl CacheLocation {
    /// `None` if no cache is named, or the name is empty.
    pub fn open(&self) -> gpu_opt_passes::Result<Option<Cache>> {
        let cache = self.cache.as_ref().filter(|location| !location.is_empty()).map(Cache::new).transpose()?;
        Ok(cache.map(|cache| self.cache_size.flatten().into_iter().fold(cache, Cache::size_limit)))
    }
}

pub fn run(args: &CacheArgs) -> Result<(), Failure> {
    let unnamed =
        || Diagnostic::error(Kind::Usage, "no cache is named").help("pass `--cache=DIR`, or set GPU_OPT_CACHE");
    let cache = args.location.open()?.ok_or_else(unnamed)?;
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
