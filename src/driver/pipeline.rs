//! The passes that a caller asks for.

use gpu_opt_passes::mlir::{Nesting, is_upstream_pass};
use gpu_opt_passes::pipeline::{Element, parse};
use gpu_opt_passes::runner::registry::{PASSES, Pass};
use gpu_opt_passes::{Diagnostic, Kind, Result, bail};

use super::plan::{COMPILE, OWN_PASSES, REMOVED_PASSES, is_test_pass};

/// A sequence of passes: upstream's, this project's, or both.
///
/// ```
/// use gpu_opt::Pipeline;
///
/// let as_flags = Pipeline::new().pass("canonicalize", "").pass("gpu-module-to-binary", "format=isa");
/// let as_text = Pipeline::parse("builtin.module(canonicalize, gpu-module-to-binary{format=isa})")?;
/// # Ok::<(), gpu_opt::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Pipeline {
    pub(super) elements: Vec<Element>,
    is_text: bool,
    /// Whether `gpu-compile` is to follow, should nothing else serialize.
    pub(super) must_serialize: bool,
}

impl Pipeline {
    /// A pipeline with no passes.
    pub fn new() -> Self {
        Self::default()
    }

    /// Parses the text of `--pass-pipeline`, which names the operation that each pass runs on.
    pub fn parse(text: &str) -> Result<Self> {
        match <[Element; 1]>::try_from(parse(text)?) {
            Ok([Element::Nested { anchor, elements }]) if anchor == "builtin.module" || anchor == "any" => {
                Ok(Self { elements, is_text: true, must_serialize: false })
            }
            _ => bail!(Diagnostic::error(Kind::Usage, "a pass pipeline must have the form `builtin.module(…)`")),
        }
    }

    /// Adds the pass or pipeline `name`, as the flag `--name=options` would.
    #[must_use]
    pub fn pass(mut self, name: &str, options: &str) -> Self {
        self.elements.push(Element::Pass { name: name.to_owned(), options: options.to_owned() });
        self
    }

    /// Ends the pipeline with `gpu-compile`, unless one of its passes serializes.
    #[must_use]
    pub fn compiling(self) -> Self {
        Self { must_serialize: true, ..self }
    }

    /// Whether `name` is a pass or a pipeline, or one of `mlir-opt`'s that is refused with advice: a removed or a test pass.
    pub fn knows(name: &str) -> bool {
        OWN_PASSES.iter().any(|(own, _)| *own == name)
            || REMOVED_PASSES.contains(&name)
            || is_test_pass(name)
            || Pass::named(name).is_some()
            || is_upstream_pass(name)
    }

    /// This project's passes and pipelines, each with what it does.
    pub fn own_passes() -> impl Iterator<Item = (&'static str, &'static str)> {
        OWN_PASSES.iter().copied().chain(PASSES.iter().map(|pass| (pass.name, pass.summary)))
    }

    /// Whether it has no pass besides a plain `gpu-compile`.
    pub(super) fn only_compiles(&self) -> bool {
        let is_compile =
            |it: &Element| matches!(it, Element::Pass { name, options } if name == COMPILE && options.is_empty());
        self.elements.iter().all(is_compile)
    }

    pub(super) fn nesting(&self) -> Nesting {
        if self.is_text { Nesting::Explicit } else { Nesting::Implicit }
    }
}
