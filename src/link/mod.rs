//! Bitcode in, object out: the work of `gpu-link`. This file has what a caller asks of it.

mod endless_loops;
mod merge;
mod run;

use std::path::PathBuf;
use std::sync::Arc;

use crate::support::input::LinkInput;

/// The files of one link, and the symbols to keep. Kernels are always kept.
///
/// ```
/// use gpu_opt::{Compiler, Link, Options, Payload};
///
/// let link = Link::new("kernels").bytes("k.ll", &b"
///     target triple = \"nvptx64-nvidia-cuda\"
///     define ptx_kernel void @clear(ptr %out) { store i32 0, ptr %out  ret void }"[..]);
/// let output = Compiler::new(Options::new().target("sm_80").payload(Payload::Isa)).link(&link)?;
/// assert_eq!(output.objects[0].kernels()[0].name, "clear");
/// # Ok::<(), gpu_opt::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Link {
    pub(crate) name: String,
    pub(crate) inputs: Vec<LinkInput>,
    pub(crate) exports: Vec<String>,
    pub(crate) features: Vec<String>,
    pub(crate) fallback_target: Option<String>,
}

impl Link {
    /// A link with no inputs yet. Its objects have `name` as their module's.
    pub fn new(name: impl Into<String>) -> Self {
        Self { name: name.into(), inputs: Vec::new(), exports: Vec::new(), features: Vec::new(), fallback_target: None }
    }

    /// Adds LLVM bitcode, textual IR or a relocatable AMD object, all of which is linked, or an rlib or an archive, of
    /// which only kernels and what is needed are.
    #[must_use]
    pub fn file(mut self, path: impl Into<PathBuf>) -> Self {
        self.inputs.push(LinkInput::File(path.into()));
        self
    }

    /// As [`file`](Self::file), from memory. `name` is for messages.
    #[must_use]
    pub fn bytes(mut self, name: impl Into<String>, contents: impl Into<Arc<[u8]>>) -> Self {
        self.inputs.push(LinkInput::Bytes(name.into(), contents.into()));
        self
    }

    /// Keeps the symbol `name`, in which `*` matches anything.
    #[must_use]
    pub fn export(mut self, name: impl Into<String>) -> Self {
        self.exports.push(name.into());
        self
    }

    /// Adds a feature that the code needs, such as `+ptx84` or `+wavefrontsize64`.
    #[must_use]
    pub fn feature(mut self, feature: impl Into<String>) -> Self {
        self.features.push(feature.into());
        self
    }

    /// Sets the target to use if neither the options nor the inputs name one.
    #[must_use]
    pub fn fallback_target(self, target: impl Into<String>) -> Self {
        Self { fallback_target: Some(target.into()), ..self }
    }
}
