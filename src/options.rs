//! Everything that a compile can be told, and the environment that it may consult.

use std::collections::HashMap;
use std::ffi::{OsStr, OsString};
use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;
use std::sync::Arc;

use gpu_opt_passes::mlir::{Context, Dumps, PrintOptions};
use serde::{Deserialize, Serialize};

use crate::input::LinkInput;
use crate::{Cache, Diagnostic, Kind};

/// How far a module is taken. The names are those of `gpu-module-to-binary`'s `format`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Payload {
    /// Linked and optimized LLVM bitcode.
    Llvm,
    /// AMD assembly, or PTX.
    Isa,
    /// An hsaco, or a cubin.
    Bin,
    /// For NVIDIA, a fatbin of the cubin and its PTX. For AMD, the same as `Bin`.
    #[default]
    Fatbin,
}

impl Payload {
    /// Its value in the dialect's `CompilationTarget`.
    pub(crate) fn number(self) -> u32 {
        match self {
            Self::Llvm => 1,
            Self::Isa => 2,
            Self::Bin => 3,
            Self::Fatbin => 4,
        }
    }
}

impl FromStr for Payload {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        match name {
            "llvm" | "offloading" => Ok(Self::Llvm),
            "isa" | "assembly" => Ok(Self::Isa),
            "bin" | "binary" => Ok(Self::Bin),
            "fatbin" | "fatbinary" => Ok(Self::Fatbin),
            _ => Err("the formats are llvm, isa, bin and fatbin".into()),
        }
    }
}

/// Which of AMD's device libraries may be linked. A library is read only if something in it is referenced.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum DeviceLibs {
    /// Any of them.
    #[default]
    Auto,
    /// Only these, of `ocml`, `ockl`, `hip` and `opencl`.
    Only(Vec<String>),
}

impl DeviceLibs {
    pub(crate) const NAMES: [&str; 4] = ["ocml", "ockl", "hip", "opencl"];
}

impl FromStr for DeviceLibs {
    type Err = String;

    fn from_str(list: &str) -> Result<Self, String> {
        match list {
            "auto" => Ok(Self::Auto),
            "none" => Ok(Self::Only(Vec::new())),
            _ if list.split(',').all(|name| Self::NAMES.contains(&name)) => {
                Ok(Self::Only(list.split(',').map(str::to_owned).collect()))
            }
            _ => Err(format!("give auto, none, or a list of {}", Self::NAMES.join(", "))),
        }
    }
}

/// The form in which the whole program comes back, besides its objects.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum ProgramForm {
    /// MLIR text.
    #[default]
    Text,
    /// MLIR bytecode.
    Bytecode,
    /// A relocatable object for this machine's architecture, with the binaries embedded.
    HostObject,
    /// Nothing. The host's side is not lowered.
    Omitted,
}

/// How far the serializing of one input has got.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Progress {
    /// The objects that are finished.
    pub done: usize,
    /// The objects to compile, which leaves out those that were in the cache.
    pub total: usize,
}

/// A caller's closure.
pub(crate) struct Callback<F: ?Sized>(pub Arc<F>);

/// Gives something to hold while an extra thread works, or `None` if it may not start yet.
pub(crate) type Permits = Callback<dyn Fn() -> Option<Box<dyn Send>> + Send + Sync>;

type SaveStage = dyn Fn(&str, &[u8]) + Send + Sync;
type WriteText = dyn Fn(&[u8]) + Send + Sync;

impl<F: ?Sized> Clone for Callback<F> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<F: ?Sized> fmt::Debug for Callback<F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("…")
    }
}

/// The environment variables that toolkits are found through.
#[derive(Clone, Default)]
pub(crate) struct Environment(Arc<HashMap<OsString, OsString>>);

impl Environment {
    /// An empty variable counts as unset.
    pub fn get(&self, name: &str) -> Option<&OsStr> {
        self.0.get(OsStr::new(name)).map(OsString::as_os_str).filter(|value| !value.is_empty())
    }
}

impl fmt::Debug for Environment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // The values may be secrets.
        f.write_str("…")
    }
}

/// How to compile. Values are checked when they are used, so a setter never fails.
///
/// ```
/// use gpu_opt::{Options, Payload};
///
/// let options = Options::new().target("gfx90a:xnack-").target("sm_90a").payload(Payload::Isa).opt_level(3);
/// ```
#[derive(Clone, Debug, Default)]
pub struct Options {
    pub(crate) targets: Vec<String>,
    /// Targets for only the modules that have none.
    pub(crate) default_targets: Vec<String>,
    pub(crate) payload: Option<Payload>,
    pub(crate) opt_level: Option<u8>,
    pub(crate) code_object_version: Option<u32>,
    pub(crate) device_libs: DeviceLibs,
    pub(crate) supplied_libraries: Vec<LinkInput>,
    pub(crate) link: Vec<LinkInput>,
    pub(crate) rocm_path: Option<PathBuf>,
    pub(crate) cuda_path: Option<PathBuf>,
    /// A pass's `toolkit` option, which may be either vendor's.
    pub(crate) toolkit: Option<PathBuf>,
    pub(crate) assembler_options: Vec<String>,
    pub(crate) section: Option<String>,
    pub(crate) bare_pointers: bool,
    pub(crate) host_bare_pointers: bool,
    pub(crate) index_bitwidth: Option<u32>,
    /// The features of the code that is being linked, of which a target named by its chip keeps those that matter.
    pub(crate) inherited_features: Vec<String>,
    pub(crate) subgroup_size: Option<u32>,
    pub(crate) jobs: Option<usize>,
    pub(crate) permits: Option<Permits>,
    pub(crate) cache: Option<Cache>,
    pub(crate) progress: Option<Callback<dyn Fn(Progress) + Send + Sync>>,
    pub(crate) is_cancelled: Option<Callback<dyn Fn() -> bool + Send + Sync>>,
    pub(crate) save_stage: Option<Callback<SaveStage>>,
    /// The passes before which the IR is shown, those after which it is, and where it goes.
    pub(crate) dumps: Option<([Vec<String>; 2], Callback<WriteText>)>,
    pub(crate) keep_repeats: bool,
    pub(crate) deny_warnings: bool,
    pub(crate) allow_unregistered_dialects: bool,
    pub(crate) program_form: ProgramForm,
    pub(crate) print: PrintOptions,
    pub(crate) environment: Environment,
}

/// Declares setters that consume and return the options.
macro_rules! setters {
    ($($(#[$doc:meta])* fn $name:ident($this:ident, $($argument:ident: $ty:ty),*) $body:block)*) => {
        $(
            $(#[$doc])*
            #[must_use]
            pub fn $name(self, $($argument: $ty),*) -> Self {
                let mut $this = self;
                $body;
                $this
            }
        )*
    };
}

impl Options {
    /// The defaults, with a copy of this process's environment for finding toolkits. [`Options::default`] has none.
    pub fn new() -> Self {
        Self::default().environment(std::env::vars_os())
    }

    pub(crate) fn context(&self) -> Context {
        let dumps =
            self.dumps.clone().map(|(passes, write)| Arc::new(Dumps { passes, print: self.print, write: write.0 }));
        Context::new(self.allow_unregistered_dialects).with_dumps(dumps)
    }

    /// The cache, unless what is asked for needs the work to be done.
    pub(crate) fn usable_cache(&self) -> Option<&Cache> {
        self.cache.as_ref().filter(|_| self.save_stage.is_none() && self.dumps.is_none())
    }

    pub(crate) fn check_cancelled(&self) -> crate::Result<()> {
        let is_cancelled = self.is_cancelled.as_ref().is_some_and(|ask| ask.0());
        if is_cancelled { Err(Diagnostic::error(Kind::Cancelled, "the compile was cancelled").into()) } else { Ok(()) }
    }

    setters! {
        /// Adds a target: a chip, a target ID, or the text of a target attribute. With any, the targets attached
        /// to the modules are replaced.
        fn target(it, target: impl Into<String>) { it.targets.push(target.into()) }
        /// Sets how far each module is taken. This overrides a pass's `format`.
        fn payload(it, payload: Payload) { it.payload = Some(payload) }
        /// Sets the optimization level, from 0 to 3, in place of each target's `O`.
        fn opt_level(it, level: u8) { it.opt_level = Some(level) }
        /// Sets AMD's code object version, 4, 5 or 6, in place of each target's `abi`.
        fn code_object_version(it, version: u32) { it.code_object_version = Some(version) }
        /// Limits which of AMD's device libraries may be linked.
        fn device_libs(it, libs: DeviceLibs) { it.device_libs = libs }
        /// Supplies the device library `ocml`, `ockl`, `hip`, `opencl` or `libdevice`, so that it is not sought.
        fn device_library(it, name: impl Into<String>, bitcode: impl Into<Arc<[u8]>>) {
            it.supplied_libraries.push(LinkInput::Bytes(name.into(), bitcode.into()))
        }
        /// Adds LLVM bitcode, textual IR or an archive, from which the definitions that a module needs are taken.
        fn link_file(it, path: impl Into<PathBuf>) { it.link.push(LinkInput::File(path.into())) }
        /// As [`Options::link_file`], from memory. `name` is for messages.
        fn link_bytes(it, name: impl Into<String>, contents: impl Into<Arc<[u8]>>) {
            it.link.push(LinkInput::Bytes(name.into(), contents.into()))
        }
        /// Takes AMD's device libraries from this folder and no other.
        fn rocm_path(it, path: impl Into<PathBuf>) { it.rocm_path = Some(path.into()) }
        /// Takes NVIDIA's tools and libdevice from this folder and no other.
        fn cuda_path(it, path: impl Into<PathBuf>) { it.cuda_path = Some(path.into()) }
        /// Has launches pass, and kernels take, a memref as one pointer.
        fn bare_pointers(it, on: bool) { it.bare_pointers = on }
        /// Sets the width of `index` in kernels and in the launches of them: 32 or 64.
        fn index_bitwidth(it, bits: u32) { it.index_bitwidth = Some(bits) }
        /// Sets the lanes in a subgroup, 32 or 64, for the targets that are named by their chip, and for `cpu`.
        fn subgroup_size(it, lanes: u32) { it.subgroup_size = Some(lanes) }
        /// Sets the most threads that work at once. The default is one for each core. It never affects the result.
        fn jobs(it, threads: usize) { it.jobs = Some(threads) }
        /// Has each thread besides the caller's ask `try_acquire` for a permit, such as a jobserver's token, and
        /// hold it while it works. The closure must not block; it is asked again while there is work to do.
        fn thread_permits(it, try_acquire: impl Fn() -> Option<Box<dyn Send>> + Send + Sync + 'static) {
            it.permits = Some(Callback(Arc::new(try_acquire)))
        }
        /// Looks for objects in `cache` before compiling them, and keeps them there afterwards.
        fn cache(it, cache: Cache) { it.cache = Some(cache) }
        /// Calls `report`, from any thread, as serializing starts and as each object is finished.
        fn progress(it, report: impl Fn(Progress) + Send + Sync + 'static) { it.progress = Some(Callback(Arc::new(report))) }
        /// Asks `is_cancelled`, from any thread, between passes and between the stages of each object. Once it says
        /// so, the compile ends with [`Kind::Cancelled`].
        fn cancel_when(it, is_cancelled: impl Fn() -> bool + Send + Sync + 'static) {
            it.is_cancelled = Some(Callback(Arc::new(is_cancelled)))
        }
        /// Calls `save`, from any thread, with what each stage of each object makes, under a name such as
        /// `MODULE.CHIP.3-linked.ll`. The cache is then not used. The names and the stages may change.
        fn save_stages(it, save: impl Fn(&str, &[u8]) + Send + Sync + 'static) { it.save_stage = Some(Callback(Arc::new(save))) }
        /// Gives `write` the IR, in pieces, before and after the passes with these flags' names. `*` is every pass.
        fn dump_ir(it, before: Vec<String>, after: Vec<String>, write: impl Fn(&[u8]) + Send + Sync + 'static) {
            it.dumps = Some(([before, after], Callback(Arc::new(write))))
        }
        /// Keeps each diagnostic as it was reported, where those with one cause would be merged.
        fn keep_repeated_diagnostics(it, on: bool) { it.keep_repeats = on }
        /// Makes warnings errors, other than those about the cache.
        fn deny_warnings(it, on: bool) { it.deny_warnings = on }
        /// Accepts operations, types and attributes of dialects that MLIR does not know.
        fn allow_unregistered_dialects(it, on: bool) { it.allow_unregistered_dialects = on }
        /// Sets the form of [`Output::program`](crate::Output::program).
        fn program_form(it, form: ProgramForm) { it.program_form = form }
        /// Prints operations in the generic form.
        fn print_generic(it, on: bool) { it.print.generic = on }
        /// Prints locations.
        fn print_locations(it, on: bool) { it.print.debug_info = on }
        /// Prints without aliases.
        fn print_local_scope(it, on: bool) { it.print.local_scope = on }
        /// Prints no elements attribute of more than this many elements.
        fn elide_elements_above(it, count: u32) { it.print.elide_elements = Some(count) }
        /// Prints no resource of more than this many characters.
        fn elide_resources_above(it, count: u32) { it.print.elide_resources = Some(count) }
        /// Replaces the environment variables through which toolkits are found.
        fn environment(it, variables: impl IntoIterator<Item = (impl Into<OsString>, impl Into<OsString>)>) {
            it.environment = Environment(Arc::new(variables.into_iter().map(|(name, value)| (name.into(), value.into())).collect()))
        }
    }
}
