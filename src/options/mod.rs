//! Everything that a compile can be told, in four groups by what it can affect.

mod code;
mod control;
mod program;
pub(crate) mod table;
mod tools;

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;

use gpu_opt_objects::Promise;
use gpu_opt_passes::mlir::lockstep::on_thread_stack;
use gpu_opt_passes::mlir::{Context, Dumps};
use gpu_opt_passes::{Diagnostic, Kind};

pub use self::code::{CodeOptions, DeviceLibs, FpContract, Payload};
pub(crate) use self::control::ControlOptions;
pub use self::control::Progress;
pub use self::program::ProgramForm;
use self::program::ProgramOptions;
pub use self::table::{Setting, Takes};
use self::tools::Environment;
pub use self::tools::ToolOptions;
use crate::cache::Cache;
use crate::support::callback::Callback;
use crate::support::input::LinkInput;

/// How to compile. Values are checked when they are used, so a typed setter never fails. [`Options::set`] takes the
/// same options by their names.
///
/// ```
/// use gpu_opt::{Options, Payload};
///
/// let options = Options::new().target("gfx90a:xnack-").target("sm_90a").payload(Payload::Isa).opt_level(3);
/// ```
#[derive(Clone, Debug, Default)]
pub struct Options {
    pub(crate) code: CodeOptions,
    pub(crate) tools: ToolOptions,
    pub(crate) program: ProgramOptions,
    pub(crate) control: ControlOptions,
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

    /// The options that affect an object's bytes, for a target to read.
    pub fn code(&self) -> &CodeOptions {
        &self.code
    }

    /// Where libraries and tools are, for a target to read.
    pub fn tools(&self) -> &ToolOptions {
        &self.tools
    }

    /// What [`Options::jobs`] has set.
    pub fn thread_limit(&self) -> Option<usize> {
        self.control.jobs
    }

    /// Their part of the cache's key.
    pub(crate) fn fingerprint(&self) -> String {
        // With no `..` here, a new field does not compile until its place in the key has been decided.
        let Self { code, tools: _, program: _, control: _ } = self;
        format!("{:?}", CodeOptions { payload: Some(code.payload.unwrap_or_default()), ..code.clone() })
    }

    pub(crate) fn context(&self) -> Context {
        let print = self.program.print;
        let dumps = self.control.dumps.clone().map(|(passes, write)| Arc::new(Dumps { passes, print, write: write.0 }));
        Context::with_mends(self.program.allow_unregistered_dialects, self.code.mends.clone()).with_dumps(dumps)
    }

    /// The width of `index` in kernels.
    pub(crate) fn index_bits(&self) -> u32 {
        self.code.index_bitwidth.unwrap_or(64)
    }

    /// Whether [`Self::context`] gives the same as it does by default.
    pub(crate) fn has_plain_context(&self) -> bool {
        !self.program.allow_unregistered_dialects
            && self.control.dumps.is_none()
            && self.code.mends.off().next().is_none()
    }

    /// The cache, unless what is asked for needs the work to be done.
    pub(crate) fn usable_cache(&self) -> Option<&Cache> {
        self.control.cache.as_ref().filter(|_| self.control.save_stage.is_none() && self.control.dumps.is_none())
    }

    /// Does `work`, which calls LLVM or a tool, so that it ends early if the compile is cancelled.
    pub(crate) fn cancellably<T>(&self, work: impl FnOnce() -> T) -> gpu_opt_passes::Result<T> {
        let Some(check) = &self.control.is_cancelled else { return Ok(work()) };
        let outcome = gpu_opt_passes::mlir::cancellation::cancellably(&*check.0, work);
        self.check_cancelled().map(|()| outcome)
    }

    pub(crate) fn check_cancelled(&self) -> gpu_opt_passes::Result<()> {
        let is_cancelled = self.control.is_cancelled.as_ref().is_some_and(|ask| ask.0());
        if is_cancelled { Err(Diagnostic::error(Kind::Cancelled, "the compile was cancelled").into()) } else { Ok(()) }
    }

    setters! {
        /// Adds a target: a chip, a target ID, or the text of a target attribute. With any, the targets attached
        /// to the modules are replaced.
        fn target(it, target: impl Into<String>) { it.program.targets.push(target.into()) }
        /// Sets how far each module is taken. This overrides a pass's `format`.
        fn payload(it, payload: Payload) { it.code.payload = Some(payload) }
        /// Sets the optimization level, from 0 to 3, in place of each target's `O`.
        fn opt_level(it, level: u8) { it.code.opt_level = Some(level) }
        /// Optimizes kernels with these passes of LLVM's, in `opt`'s syntax, in place of the level's own.
        fn llvm_passes(it, pipeline: impl Into<String>) { it.code.llvm_passes = Some(pipeline.into()) }
        /// Sets AMD's code object version, 4, 5 or 6, in place of each target's `abi`.
        fn code_object_version(it, version: u32) { it.code.code_object_version = Some(version) }
        /// Limits which of AMD's device libraries may be linked.
        fn device_libs(it, libs: DeviceLibs) { it.code.device_libs = libs }
        /// Supplies the device library `ocml`, `ockl`, `hip`, `opencl` or `libdevice`, so that it is not sought.
        fn device_library(it, name: impl Into<String>, bitcode: impl Into<Arc<[u8]>>) {
            it.tools.supplied_libraries.push(LinkInput::Bytes(name.into(), bitcode.into()))
        }
        /// Adds LLVM bitcode, textual IR or an archive, from which the definitions that a module needs are taken.
        fn link_file(it, path: impl Into<PathBuf>) { it.tools.link.push(LinkInput::File(path.into())) }
        /// As [`Options::link_file`], from memory. `name` is for messages.
        fn link_bytes(it, name: impl Into<String>, contents: impl Into<Arc<[u8]>>) {
            it.tools.link.push(LinkInput::Bytes(name.into(), contents.into()))
        }
        /// Takes AMD's device libraries from this folder and no other.
        fn rocm_path(it, path: impl Into<PathBuf>) { it.tools.rocm_path = Some(path.into()) }
        /// Takes NVIDIA's tools and libdevice from this folder and no other.
        fn cuda_path(it, path: impl Into<PathBuf>) { it.tools.cuda_path = Some(path.into()) }
        /// Gives objects line tables, for the simulator and the vendors' profilers. The instructions stay as they are.
        fn line_tables(it, on: bool) { it.code.line_tables = on }
        /// Has launches pass, and kernels take, a memref as one pointer.
        fn bare_pointers(it, on: bool) { it.code.bare_pointers = on }
        /// Sets the width of `index` in kernels and in the launches of them: 32 or 64.
        fn index_bitwidth(it, bits: u32) { it.code.index_bitwidth = Some(bits) }
        /// Sets the lanes in a subgroup, 32 or 64, for the targets that are named by their chip, and for `cpu`.
        fn subgroup_size(it, lanes: u32) { it.code.subgroup_size = Some(lanes) }
        /// Says whether a multiply and an add may be fused.
        fn fp_contract(it, contract: FpContract) { it.code.fp_contract = contract }
        /// Fuses multiplies and adds, gives each target its `fast` flag, and takes the vendors' approximate functions.
        fn fast_math(it, on: bool) { it.code.fast_math = on }
        /// Lets products of f32 matrices keep only tf32's 10 bits of each factor. [`Options::fast_math`] implies it.
        fn allow_tf32(it, on: bool) { it.code.allow_tf32 = on }
        /// Turns off one workaround of a fault in LLVM or MLIR, so that a test can see the fault.
        #[doc(hidden)]
        fn without_mend(it, name: impl Into<String>) { it.code.mends.turn_off(name) }
        /// Adds a promise about every kernel. One that is broken gives wrong results, unless the launch is refused.
        fn assume(it, promise: Promise) { it.code.assume.insert(promise) }
        /// Limits each thread's vector registers. What does not fit is spilled.
        fn max_registers(it, count: u32) { it.code.max_registers = Some(count) }
        /// Limits registers so that this many waves fit on each of AMD's SIMDs.
        fn waves_per_eu(it, waves: u32) { it.code.waves_per_eu = Some(waves) }
        /// Has a wave start with the kernel's first arguments in registers, on the AMD chips that can.
        fn preload_arguments(it, on: bool) { it.code.preload_arguments = on }
        /// Sets the most threads that work at once. The default is one for each core. It never affects the result.
        fn jobs(it, threads: usize) { it.control.jobs = Some(threads) }
        /// Has each thread besides the caller's ask `try_acquire` for a permit, such as a jobserver's token, and
        /// hold it while it works. The closure must not block; it is asked again while there is work to do.
        fn thread_permits(it, try_acquire: impl Fn() -> Option<Box<dyn Send>> + Send + Sync + 'static) {
            it.control.permits = Some(Callback(Arc::new(move || on_thread_stack(&try_acquire))))
        }
        /// Looks for objects in `cache` before compiling them, and keeps them there afterwards.
        fn cache(it, cache: Cache) { it.control.cache = Some(cache) }
        /// Calls `report`, from any thread, as serializing starts and as each object is finished.
        fn progress(it, report: impl Fn(Progress) + Send + Sync + 'static) {
            it.control.progress = Some(Callback(Arc::new(move |progress| on_thread_stack(|| report(progress)))))
        }
        /// Asks `is_cancelled`, from any thread, between passes and while a tool runs. Once it says
        /// so, the compile ends with [`Kind::Cancelled`].
        fn cancel_when(it, is_cancelled: impl Fn() -> bool + Send + Sync + 'static) {
            it.control.is_cancelled = Some(Callback(Arc::new(move || on_thread_stack(&is_cancelled))))
        }
        /// Calls `save`, from any thread, with what each stage of each object makes, under a name such as
        /// `MODULE.CHIP.3-linked.ll`. The cache is then not used. The names and the stages may change.
        fn save_stages(it, save: impl Fn(&str, &[u8]) + Send + Sync + 'static) {
            it.control.save_stage = Some(Callback(Arc::new(move |name, bytes| on_thread_stack(|| save(name, bytes)))))
        }
        /// Gives `write` the IR, in pieces, before and after the passes with these flags' names. `*` is every pass.
        fn dump_ir(it, before: Vec<String>, after: Vec<String>, write: impl Fn(&[u8]) + Send + Sync + 'static) {
            it.control.dumps = Some(([before, after], Callback(Arc::new(move |text| on_thread_stack(|| write(text))))))
        }
        /// Keeps each diagnostic as it was reported, where those with one cause would be merged.
        fn keep_repeated_diagnostics(it, on: bool) { it.program.keep_repeats = on }
        /// Makes warnings errors, other than those about the cache.
        fn deny_warnings(it, on: bool) { it.program.deny_warnings = on }
        /// Accepts operations, types and attributes of dialects that MLIR does not know.
        fn allow_unregistered_dialects(it, on: bool) { it.program.allow_unregistered_dialects = on }
        /// Sets the form of [`Output::program`](crate::Output::program).
        fn program_form(it, form: ProgramForm) { it.program.program_form = form }
        /// Prints operations in the generic form.
        fn print_generic(it, on: bool) { it.program.print.generic = on }
        /// Prints locations.
        fn print_locations(it, on: bool) { it.program.print.debug_info = on }
        /// Prints without aliases.
        fn print_local_scope(it, on: bool) { it.program.print.local_scope = on }
        /// Prints no elements attribute of more than this many elements.
        fn elide_elements_above(it, count: u32) { it.program.print.elide_elements = Some(count) }
        /// Prints no resource of more than this many characters.
        fn elide_resources_above(it, count: u32) { it.program.print.elide_resources = Some(count) }
        /// Replaces the environment variables through which toolkits are found.
        fn environment(it, variables: impl IntoIterator<Item = (impl Into<OsString>, impl Into<OsString>)>) {
            it.tools.environment = Environment(Arc::new(variables.into_iter().map(|(name, value)| (name.into(), value.into())).collect()))
        }
    }
}
