//! Validates the targets of a serializing pass, each once, before any work is done for them.

use std::collections::HashSet;
use std::sync::Arc;

use gpu_opt_passes::mlir::{Attribute, AttributeExt, Context, Ir, Op};
use gpu_opt_passes::{Diagnostic, Kind, Result};
use gpu_opt_tensors::Chip;
use indexmap::IndexMap;

use crate::options::Options;
use crate::target::TargetAttr;
use crate::vendors::Registry;

#[derive(Clone)]
pub(super) struct Resolved {
    pub target: Arc<dyn TargetAttr>,
    pub warnings: Vec<Diagnostic>,
}

/// A serializing pass's options, and the targets that have been validated under them.
#[derive(Clone)]
pub(super) struct Targets {
    pub options: Options,
    registry: Registry,
    /// By the attribute's text.
    resolved: IndexMap<String, Resolved>,
}

impl Targets {
    /// Starts with the targets that `options` name. A mistake in those is in the command, and not in the input.
    pub fn named_in(options: Options, registry: &Registry, context: &Context) -> Result<Self> {
        let names = [&options.program.targets[..], &options.program.default_targets].concat();
        let mut targets = Self { options, registry: registry.clone(), resolved: IndexMap::new() };
        for name in names {
            let attribute = registry.attribute(context, &name, &targets.options);
            attribute.and_then(|attribute| targets.resolve(context, attribute)).map_err(|error| error.map(as_usage))?;
        }
        Ok(targets)
    }

    /// Adds the targets that are attached to the modules, unless the options replace them.
    pub fn with_those_in(&self, ir: &Ir<'_>) -> Result<Self> {
        let mut targets = self.clone();
        let mut seen = HashSet::new();
        if self.options.program.targets.is_empty() {
            for module in gpu_modules(ir) {
                for attribute in attached_to(module).into_iter().filter(|attribute| seen.insert(*attribute)) {
                    targets.resolve_at(module, ir.context(), attribute)?;
                }
            }
        }
        Ok(targets)
    }

    /// The first target that the options name.
    pub fn first_named(&self) -> Option<Arc<dyn TargetAttr>> {
        self.resolved.first().map(|(_, named)| named.target.clone())
    }

    /// The target that `text` stands for, if it is a valid attribute. It serves only for warming up.
    pub fn guess_from(&self, text: &str, context: &Context) -> Option<Arc<dyn TargetAttr>> {
        // A target reads the files that it is to link, which the guess does not need.
        let mut options = self.options.clone();
        options.tools.link.clear();
        let attribute = self.registry.attribute(context, text, &options).ok()?;
        self.registry.resolve(context, attribute, &options).ok().map(|(target, _)| target.into())
    }

    /// The attributes for values of `--target`.
    pub fn attributes<'c>(&self, context: &'c Context, names: &[String]) -> Result<Vec<Attribute<'c>>> {
        names.iter().map(|name| self.registry.attribute(context, name, &self.options)).collect()
    }

    /// The facts about the targets that a new module will have. If any are unknown, its code must suit them all.
    pub fn chips_for_products(&mut self, context: &Context) -> Result<Vec<Chip>> {
        let program = &self.options.program;
        let names = if program.targets.is_empty() { &program.default_targets } else { &program.targets };
        let mut chips = Vec::new();
        for attribute in self.attributes(context, names)? {
            let target = self.resolve(context, attribute)?.target;
            chips.push(target.as_llvm_target().map(|target| target.profile.products.clone()));
        }
        let known: Option<IndexMap<_, _>> =
            chips.into_iter().map(|chip| chip.map(|chip| (chip.name.clone(), chip))).collect();
        Ok(known
            .filter(|chips| !chips.is_empty())
            .map_or(vec![Chip::portable()], |chips| chips.into_values().collect()))
    }

    /// The target for one of `module`'s attributes, with any diagnostics at the module.
    pub fn resolve_at(&mut self, module: Op<'_>, context: &Context, attribute: Attribute<'_>) -> Result<Resolved> {
        let place = |diagnostic: Diagnostic| diagnostic.at(module.location());
        let Resolved { target, warnings } = self.resolve(context, attribute).map_err(|error| error.map(place))?;
        Ok(Resolved { target, warnings: warnings.into_iter().map(place).collect() })
    }

    fn resolve(&mut self, context: &Context, attribute: Attribute<'_>) -> Result<Resolved> {
        let text = attribute.to_text();
        if !self.resolved.contains_key(&text) {
            let (target, warnings) = self.registry.resolve(context, attribute, &self.options)?;
            self.resolved.insert(text.clone(), Resolved { target: target.into(), warnings });
        }
        Ok(self.resolved[&text].clone())
    }
}

fn as_usage(mut diagnostic: Diagnostic) -> Diagnostic {
    if matches!(diagnostic.kind, Kind::Target | Kind::Input) {
        diagnostic.kind = Kind::Usage;
    }
    diagnostic
}

pub(super) fn gpu_modules<'a>(ir: &'a Ir<'_>) -> Vec<Op<'a>> {
    ir.root().find("gpu.module").into_iter().filter(|op| *op != ir.root()).collect()
}

pub(super) fn attached_to(module: Op<'_>) -> Vec<Attribute<'_>> {
    module.attribute("targets").and_then(AttributeExt::as_array).unwrap_or_default()
}

/// A warning for each option that none of `targets` uses.
pub(super) fn unused_option_warnings<'a>(targets: impl Iterator<Item = &'a dyn TargetAttr> + Clone) -> Vec<Diagnostic> {
    let names: Vec<_> = targets.clone().map(TargetAttr::name).collect();
    let mut unused = targets.clone().next().map_or(Vec::new(), TargetAttr::unused_options);
    unused.retain(|option| targets.clone().all(|target| target.unused_options().contains(option)));
    let warn = |option| Diagnostic::warning(Kind::Usage, format!("`{option}` has no effect on {}", names.join(" or ")));
    unused.into_iter().map(warn).collect()
}
