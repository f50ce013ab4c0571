//! The one list of the options that have a name: the command's flags, Python's keywords, and the names that C sets.
//!
//! A row says how its value is spelled, and calls the typed setter.

use std::ffi::OsStr;
use std::ops::RangeInclusive;
use std::str::FromStr;

use gpu_opt_objects::Promise;
use gpu_opt_passes::{Diagnostic, Kind, Result};

use super::{FpContract, Options};
use crate::cache::Cache;

/// An option with a name.
pub struct Setting {
    /// Its flag, without dashes. A name of one letter is a short flag.
    pub name: &'static str,
    /// What it is given.
    pub takes: Takes,
    /// What `--help` shows in place of its value.
    pub value_name: &'static str,
    /// Its line in `--help`. It is empty if the manual alone describes it.
    pub help: &'static str,
    /// The environment variable from which the command and Python take it, if it is not given.
    pub variable: Option<&'static str>,
    apply: fn(Options, Given<'_>) -> Result<Options>,
}

/// The form of an option's value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Takes {
    /// `true` or `false`. The command's flag has no value.
    Switch,
    /// A whole number.
    Number,
    /// A number of bytes, with a unit or without.
    Size,
    /// A word, or other text.
    Text,
    /// A folder's name, or a URL.
    Path,
    /// Words between commas, in place of any earlier ones.
    List,
    /// Words between commas, which add to the earlier ones.
    Words,
    /// A file's name, which adds to the earlier ones.
    Files,
}

const fn row(
    name: &'static str,
    takes: Takes,
    value_name: &'static str,
    help: &'static str,
    apply: fn(Options, Given<'_>) -> Result<Options>,
) -> Setting {
    Setting { name, takes, value_name, help, variable: None, apply }
}

const fn switch(name: &'static str, help: &'static str, apply: fn(Options, Given<'_>) -> Result<Options>) -> Setting {
    row(name, Takes::Switch, "", help, apply)
}

impl Setting {
    const fn or_from(self, variable: &'static str) -> Self {
        Self { variable: Some(variable), ..self }
    }

    /// Every option.
    pub fn all() -> impl Iterator<Item = &'static Self> {
        [COMPILING, TOOLKITS, CACHE, OUTPUT].into_iter().flatten()
    }
}

/// What every command that compiles takes.
#[rustfmt::skip]
pub(crate) const COMPILING: &[Setting] = &[
    row("target", Takes::Words, "CHIP,…", "Compile for these chips, in place of the attached targets",
        add_targets),
    row("O", Takes::Number, "0..3", "Optimization level [default: 2]",
        |options, given| Ok(options.opt_level(given.number_in(0..=3)? as u8))),
    row("llvm-passes", Takes::Text, "TEXT", "LLVM's passes, in opt's syntax, in place of the level's",
        |options, given| Ok(options.llvm_passes(given.text()?))),
    switch("g", "Add line tables, for the simulator and for profilers",
        |options, given| Ok(options.line_tables(given.switch()?))),
    row("jobs", Takes::Number, "N", "Threads to use [default: one for each core]",
        |options, given| Ok(options.jobs(given.number()? as usize))),
    row("link", Takes::Files, "FILE", "Take missing definitions from this LLVM bitcode",
        |options, given| Ok(options.link_file(given.value))),
    row("code-object-version", Takes::Number, "4|5|6", "AMD's code object version [default: 6]",
        |options, given| Ok(options.code_object_version(given.number_in(4..=6)?))),
    row("device-libs", Takes::List, "LIST",
        "AMD's device libraries: auto, none, or a list of ocml, ockl, hip, opencl [default: auto]",
        |options, given| Ok(options.device_libs(given.parse()?))),
    switch("bare-pointers", "Pass each memref to a kernel as one pointer",
        |options, given| Ok(options.bare_pointers(given.switch()?))),
    row("index-bitwidth", Takes::Number, "32|64", "The width of index in kernels and their launches",
        |options, given| Ok(options.index_bitwidth(given.number()?))),
    row("subgroup-size", Takes::Number, "32|64", "The lanes in a subgroup, where the chip has a choice",
        |options, given| Ok(options.subgroup_size(given.width()?))),
    row("fp-contract", Takes::Text, "off|fast", "Whether a multiply and an add may be fused [default: off]",
        set_contraction),
    switch("fast-math", "Compute floats faster and less exactly, with the vendors' fast flags",
        |options, given| check_contraction(options.fast_math(given.switch()?))),
    switch("allow-tf32", "Let products of f32 matrices round their factors to tf32",
        |options, given| Ok(options.allow_tf32(given.switch()?))),
    row("assume", Takes::Words, "LIST", "Rely on these promises: aligned, noalias, device-atomics",
        add_promises),
    row("max-registers", Takes::Number, "N", "The most vector registers for each thread",
        |options, given| Ok(options.max_registers(given.number()?))),
    row("waves-per-eu", Takes::Number, "N", "AMD: limit registers so that N waves fit on each SIMD",
        |options, given| Ok(options.waves_per_eu(given.number()?))),
    switch("preload-arguments", "AMD: start each wave with the first arguments in registers",
        |options, given| Ok(options.preload_arguments(given.switch()?))),
    switch("deny-warnings", "Make warnings errors",
        |options, given| Ok(options.deny_warnings(given.switch()?))),
];

/// What those commands and `gpu-opt doctor` take.
#[rustfmt::skip]
pub(crate) const TOOLKITS: &[Setting] = &[
    row("rocm-path", Takes::Path, "DIR", "Take AMD's device libraries from here only",
        |options, given| Ok(options.rocm_path(given.value))),
    row("cuda-path", Takes::Path, "DIR", "Take NVIDIA's tools from here only",
        |options, given| Ok(options.cuda_path(given.value))),
];

/// What those commands and `gpu-opt cache` take. An empty value counts as none, as an empty variable does.
#[rustfmt::skip]
pub(crate) const CACHE: &[Setting] = &[
    row("cache", Takes::Path, "DIR|URL", "Keep objects in this folder, or at redis://HOST",
        set_cache).or_from("GPU_OPT_CACHE"),
    row("cache-size", Takes::Size, "SIZE", "The most that a cache folder holds, as in 500M [default: 1G]",
        set_cache_size).or_from("GPU_OPT_CACHE_SIZE"),
];

/// What only the command that writes a whole program takes. All but the first are `mlir-opt`'s.
#[rustfmt::skip]
pub(crate) const OUTPUT: &[Setting] = &[
    row("format", Takes::Text, "FORMAT", "The payload in the IR: llvm, isa, bin or fatbin [default: fatbin]",
        |options, given| Ok(options.payload(given.parse()?))),
    switch("allow-unregistered-dialect", "", |options, given| Ok(options.allow_unregistered_dialects(given.switch()?))),
    switch("mlir-print-op-generic", "", |options, given| Ok(options.print_generic(given.switch()?))),
    switch("mlir-print-debuginfo", "", |options, given| Ok(options.print_locations(given.switch()?))),
    switch("mlir-print-local-scope", "", |options, given| Ok(options.print_local_scope(given.switch()?))),
    row("mlir-elide-elementsattrs-if-larger", Takes::Number, "N", "",
        |options, given| Ok(options.elide_elements_above(given.number()?))),
    row("mlir-elide-resource-strings-if-larger", Takes::Number, "N", "",
        |options, given| Ok(options.elide_resources_above(given.number()?))),
];

impl Options {
    /// Sets an option as the command's flag of that name does. A flag without a value takes `true` or `false` here.
    ///
    /// ```
    /// use gpu_opt::Options;
    ///
    /// let options = Options::new().set("target", "gfx942,sm_90a")?.set("O", "3")?.set("fast-math", "true")?;
    /// assert_eq!(options.code().opt_level, Some(3));
    /// assert!(options.set("fp-contract", "quick").is_err());
    /// # Ok::<(), gpu_opt::Error>(())
    /// ```
    pub fn set(self, name: &str, value: impl AsRef<OsStr>) -> Result<Self> {
        let Some(setting) = Setting::all().find(|setting| setting.name == name) else {
            let error = Diagnostic::error(Kind::Usage, format!("there is no option `{name}`"));
            return Err(error.suggest(name, Setting::all().map(|setting| setting.name)).into());
        };
        (setting.apply)(self, Given { name, value: value.as_ref() })
    }
}

/// The value that an option has been given.
#[derive(Clone, Copy)]
struct Given<'a> {
    name: &'a str,
    value: &'a OsStr,
}

impl<'a> Given<'a> {
    fn invalid(self, why: impl std::fmt::Display) -> Diagnostic {
        let dashes = if self.name.len() == 1 { "-" } else { "--" };
        let message = format!("invalid value `{}` for `{dashes}{}`: {why}", self.value.display(), self.name);
        Diagnostic::error(Kind::Usage, message)
    }

    fn text(self) -> Result<&'a str, Diagnostic> {
        self.value.to_str().ok_or_else(|| self.invalid("it is not UTF-8"))
    }

    fn parse<T: FromStr<Err = String>>(self) -> Result<T, Diagnostic> {
        self.text()?.parse().map_err(|why| self.invalid(why))
    }

    fn switch(self) -> Result<bool, Diagnostic> {
        self.text()?.parse().map_err(|_| self.invalid("it must be true or false"))
    }

    fn number(self) -> Result<u32, Diagnostic> {
        self.text()?.parse().map_err(|_| self.invalid("it must be a whole number"))
    }

    fn number_in(self, range: RangeInclusive<u32>) -> Result<u32, Diagnostic> {
        let number = self.number().ok().filter(|number| range.contains(number));
        number.ok_or_else(|| self.invalid(format!("it must be from {} to {}", range.start(), range.end())))
    }

    fn width(self) -> Result<u32, Diagnostic> {
        let number = self.number().ok().filter(|number| matches!(number, 32 | 64));
        number.ok_or_else(|| self.invalid("it must be 32 or 64"))
    }

    /// A number of bytes, as in `500M` or `2GiB`.
    fn size(self) -> Result<u64, Diagnostic> {
        let text = self.text()?.to_ascii_uppercase();
        let unit = text.trim_start_matches(|letter: char| letter.is_ascii_digit());
        let prefix = unit.trim_end_matches('B').trim_end_matches('I');
        let power = ["", "K", "M", "G", "T"].iter().position(|known| *known == prefix);
        let number = text[..text.len() - unit.len()].parse::<u64>().ok();
        let size = number.zip(power).and_then(|(number, power)| number.checked_mul(1 << (10 * power)));
        size.ok_or_else(|| self.invalid("give a whole number, with K, M, G or T after it if need be"))
    }
}

fn add_targets(mut options: Options, given: Given<'_>) -> Result<Options> {
    let list = given.text()?;
    // A whole attribute, which has commas of its own, is one target.
    if list.starts_with('#') {
        return Ok(options.target(list));
    }
    for name in list.split(',') {
        options = options.target(name.trim());
    }
    Ok(options)
}

fn add_promises(mut options: Options, given: Given<'_>) -> Result<Options> {
    for promise in Promise::parse_list(given.text()?).map_err(|why| given.invalid(why))? {
        options = options.assume(promise);
    }
    Ok(options)
}

fn set_contraction(mut options: Options, given: Given<'_>) -> Result<Options> {
    let contract = given.parse()?;
    options.program.forbids_contraction = contract == FpContract::Off;
    check_contraction(options.fp_contract(contract))
}

fn check_contraction(options: Options) -> Result<Options> {
    if options.code.fast_math && options.program.forbids_contraction {
        let error = Diagnostic::error(Kind::Usage, "`--fast-math` fuses what `--fp-contract=off` keeps apart");
        return Err(error.help("leave out one of them").into());
    }
    Ok(options)
}

/// No error here shows the value, which may hold a password.
fn set_cache(mut options: Options, given: Given<'_>) -> Result<Options> {
    options.control.cache = if given.value.is_empty() { None } else { Some(Cache::new(given.value)?) };
    Ok(limit_cache(options))
}

fn set_cache_size(mut options: Options, given: Given<'_>) -> Result<Options> {
    options.control.cache_size = if given.value.is_empty() { None } else { Some(given.size()?) };
    Ok(limit_cache(options))
}

/// The cache and its size may be set in either order.
fn limit_cache(mut options: Options) -> Options {
    if let Some(size) = options.control.cache_size {
        options.control.cache = options.control.cache.map(|cache| cache.size_limit(size));
    }
    options
}
