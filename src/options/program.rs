//! The options that choose the objects to make, and the form of everything around them.

use gpu_opt_passes::mlir::PrintOptions;

#[derive(Clone, Debug, Default)]
pub(crate) struct ProgramOptions {
    pub targets: Vec<String>,
    /// Targets for only the modules that have none.
    pub default_targets: Vec<String>,
    pub host_bare_pointers: bool,
    pub allow_unregistered_dialects: bool,
    pub program_form: ProgramForm,
    pub print: PrintOptions,
    pub keep_repeats: bool,
    pub deny_warnings: bool,
    /// Whether `fp-contract` has been set to `off` by name, which is more than leaving it so.
    pub forbids_contraction: bool,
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
    /// MLIR text in which tensors have become kernels and launches, and nothing is lowered yet. There are no objects.
    Plan,
    /// Nothing. The host's side is not lowered.
    Omitted,
    /// MLIR bytecode, in which the host's side is not lowered yet. It is empty if there is no host function.
    #[doc(hidden)]
    Unlowered,
}
