//! Turns a pipeline into steps, finding every mistake in it before any input is read.

use gpu_opt_passes::mlir::{Context, Nesting, expand_upstream, is_upstream_pass};
use gpu_opt_passes::pipeline::{Element, PassOptions, parse};
use gpu_opt_passes::runner::registry::Pass;
use gpu_opt_passes::{Diagnostic, Kind, Result, bail, mends};

use super::Pipeline;
use super::targets::Targets;
use crate::options::Options;
use crate::support::input::LinkInput;
use crate::vendors::Registry;

pub(super) const TO_BINARY: &str = "gpu-module-to-binary";
pub(super) const COMPILE: &str = "gpu-compile";

/// The passes that serialize.
pub(super) const OWN_PASSES: &[(&str, &str)] = &[
    (COMPILE, "Outline, lower and serialize each gpu.module for its targets, then lower the host side"),
    (TO_BINARY, "Serialize each gpu.module for its targets, lowering it first if need be"),
    ("gpu-lower-to-nvvm-pipeline", "gpu-compile for NVIDIA, with upstream's options"),
    ("gpu-lower-to-rocdl-pipeline", "gpu-compile for AMD, with options like its twin's"),
];
pub(super) const REMOVED_PASSES: &[&str] = &["gpu-to-cubin", "gpu-to-hsaco"];

const TO_BINARY_OPTIONS: &[&str] = &["format", "toolkit", "l", "opts", "section"];
const COMPILE_OPTIONS: &[&str] =
    &["targets", "default-targets", "bare-pointers", "host-bare-pointers", "index-bitwidth"];

pub(super) enum Step {
    /// Consecutive passes of upstream's, as pipeline text.
    Upstream(String),
    /// One of upstream's that has workarounds around it.
    Mended(Element),
    Ours(&'static Pass, String),
    ToBinary(Box<Targets>),
    Compile(Box<Targets>),
    Nested(String, Vec<Step>),
}

/// The width of `index` in the code that `steps` generate, if they generate any.
pub(super) fn index_bits(steps: &[Step]) -> Option<u32> {
    steps.iter().find_map(|step| match step {
        Step::Nested(_, steps) => index_bits(steps),
        _ => Some(step.targets()?.options.index_bits()),
    })
}

impl Step {
    /// Those that it serializes for, if it does.
    pub fn targets(&self) -> Option<&Targets> {
        match self {
            Self::ToBinary(targets) | Self::Compile(targets) => Some(targets),
            _ => None,
        }
    }

    /// Whether it would begin by copying into each `gpu.module` what that uses from outside.
    pub fn imports_symbols(&self) -> bool {
        matches!(self, Self::Compile(_) | Self::ToBinary(_))
            || matches!(self, Self::Ours(pass, _) if pass.name == "gpu-import-symbols")
    }
}

struct Planner<'a> {
    context: &'a Context,
    registry: &'a Registry,
    options: &'a Options,
    nesting: Nesting,
    serializes: bool,
}

pub(super) fn plan(
    context: &Context,
    pipeline: &Pipeline,
    registry: &Registry,
    options: &Options,
) -> Result<Vec<Step>> {
    let mut elements = pipeline.elements.clone();
    if (pipeline.must_serialize || !options.program.targets.is_empty()) && !serializes(&elements) {
        elements.push(Element::Pass { name: COMPILE.into(), options: String::new() });
    }
    Planner { context, registry, options, nesting: pipeline.nesting(), serializes: serializes(&elements) }
        .steps(elements, "builtin.module")
}

/// Whether `name` is spelled as the passes of MLIR's own test suite are.
pub(super) fn is_test_pass(name: &str) -> bool {
    name.split('-').any(|word| word == "test")
}

/// Whether pipeline text has a conversion's option for bare pointers.
pub(super) fn may_use_bare_pointers(passes: &str) -> bool {
    passes.contains("use-bare-ptr-memref-call-conv")
}

fn serializes(elements: &[Element]) -> bool {
    elements.iter().any(|element| match element {
        Element::Pass { name, .. } => OWN_PASSES.iter().any(|(own, _)| own == name),
        Element::Nested { elements, .. } => serializes(elements),
    })
}

impl Planner<'_> {
    fn steps(&self, elements: Vec<Element>, anchor: &str) -> Result<Vec<Step>> {
        let mut steps = Vec::new();
        for element in elements {
            for element in self.expand(element, anchor)? {
                match (self.step(element)?, steps.last_mut()) {
                    (Step::Upstream(next), Some(Step::Upstream(passes))) => *passes = format!("{passes},{next}"),
                    (step, _) => steps.push(step),
                }
            }
        }
        Ok(steps)
    }

    /// Replaces a named pipeline with its passes if it holds the serializer, so that upstream's is never run. Puts
    /// in front of a conversion the passes that its target asks for.
    fn expand(&self, element: Element, anchor: &str) -> Result<Vec<Element>> {
        let Element::Pass { name, options } = &element else { return Ok(vec![element]) };
        for kind in self.registry.kinds().filter(|_| self.serializes) {
            if let Some(text) = kind.replace_pass(name, options)? {
                return parse(&text);
            }
        }
        if (name.ends_with("-pipeline") || name == "sparsifier") && is_upstream_pass(name) {
            let text = expand_upstream(self.context, anchor, &element.to_string(), self.nesting)?;
            if let Some(Element::Nested { elements, .. }) =
                text.contains(TO_BINARY).then(|| parse(&text)).transpose()?.and_then(|mut it| it.pop())
            {
                return Ok(elements);
            }
        }
        let mut elements = Vec::new();
        for kind in self.registry.kinds() {
            elements.extend(parse(&kind.passes_before(name, options, self.options, self.serializes))?);
        }
        elements.push(element);
        Ok(elements)
    }

    fn step(&self, element: Element) -> Result<Step> {
        Ok(match &element {
            Element::Nested { anchor, elements } => {
                let steps = self.steps(elements.clone(), anchor)?;
                match &steps[..] {
                    [] => Step::Upstream(element.to_string()),
                    [Step::Upstream(passes)] => Step::Upstream(format!("{anchor}({passes})")),
                    _ => Step::Nested(anchor.clone(), steps),
                }
            }
            Element::Pass { name, options } if name == TO_BINARY => {
                Step::ToBinary(self.merged(&PassOptions::parse(name, options, TO_BINARY_OPTIONS)?)?)
            }
            Element::Pass { name, options } if name == COMPILE => Step::Compile(self.merged(&PassOptions::parse(
                name,
                options,
                &[TO_BINARY_OPTIONS, COMPILE_OPTIONS].concat(),
            )?)?),
            Element::Pass { name, options } if let Some(pass) = Pass::named(name) => {
                PassOptions::parse(name, options, pass.options)?;
                Step::Ours(pass, options.clone())
            }
            Element::Pass { name, .. } if REMOVED_PASSES.contains(&name.as_str()) => {
                let error = Diagnostic::error(Kind::Usage, format!("the pass `{name}` is no longer in MLIR"));
                bail!(
                    error
                        .help(format!("run `{TO_BINARY}` on the top module, or use `--target=CHIP` for the whole job"))
                )
            }
            Element::Pass { name, .. } if !is_upstream_pass(name) => {
                let error = Diagnostic::error(Kind::Usage, format!("unknown pass `{name}`"));
                bail!(if is_test_pass(name) {
                    error.help("MLIR's test passes are not built in; run it with `mlir-opt`, and pipe the result here")
                } else {
                    error.suggest(name, Pipeline::own_passes().map(|(name, _)| name))
                })
            }
            Element::Pass { name, .. } if mends::has_workarounds(name) => Step::Mended(element),
            Element::Pass { .. } => Step::Upstream(element.to_string()),
        })
    }

    /// The compiler's options with a serializing pass's own added, and their targets. Where both speak, the
    /// compiler's win.
    fn merged(&self, pass: &PassOptions) -> Result<Box<Targets>> {
        let mut options = self.options.clone();
        options.code.payload = options.code.payload.or(pass.get("format")?);
        options.tools.toolkit = pass.text("toolkit").map(Into::into);
        options.code.section = pass.text("section").map(Into::into);
        options.tools.link.extend(pass.list("l")?.into_iter().map(|path| LinkInput::File(path.into())));
        options.code.assembler_options = shlex::split(pass.text("opts").unwrap_or_default())
            .ok_or_else(|| pass.invalid("opts", "a quote is not closed"))?;
        if options.program.targets.is_empty() {
            options.program.targets = pass.list("targets")?;
        }
        options.program.default_targets = pass.list("default-targets")?;
        options.code.bare_pointers |= pass.switch("bare-pointers")?.unwrap_or(false);
        options.program.host_bare_pointers |= pass.switch("host-bare-pointers")?.unwrap_or(false);
        options.code.index_bitwidth =
            options.code.index_bitwidth.or(pass.get("index-bitwidth")?.filter(|&bits| bits != 0));
        if let Some(bits) = options.code.index_bitwidth.filter(|bits| !matches!(bits, 32 | 64)) {
            bail!(Diagnostic::error(Kind::Usage, format!("the index width must be 32 or 64, not {bits}")));
        }
        Ok(Box::new(Targets::named_in(options, self.registry, self.context)?))
    }
}
