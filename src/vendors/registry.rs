//! The kinds of target that a compiler knows.

use std::sync::Arc;

use gpu_opt_passes::mlir::{Attribute, Attributes, Context};
use gpu_opt_passes::{Diagnostic, Kind, Result};

use super::cpu::Cpu;
use super::{Nvvm, Rocdl};
use crate::options::Options;
use crate::target::{Parameters, TargetAttr, TargetKind};

#[derive(Clone)]
pub(crate) struct Registry(Vec<Arc<dyn TargetKind>>);

impl Registry {
    pub fn built_in() -> Self {
        Self(vec![Arc::new(Cpu), Arc::new(Rocdl::default()), Arc::new(Nvvm::default())])
    }

    pub fn register(&mut self, kind: Arc<dyn TargetKind>) {
        self.0.insert(0, kind);
    }

    pub fn kinds(&self) -> impl Iterator<Item = &dyn TargetKind> {
        self.0.iter().map(Arc::as_ref)
    }

    /// The attribute for a value of `--target`.
    pub fn attribute<'c>(&self, context: &'c Context, target: &str, options: &Options) -> Result<Attribute<'c>> {
        let text = if target.starts_with('#') {
            Some(target.to_owned())
        } else {
            self.kinds().find_map(|kind| kind.attribute_for(target, options))
        };
        let text = text.ok_or_else(|| {
            let error = Diagnostic::error(Kind::Target, format!("unknown target `{target}`"));
            let error = error.help("name a chip such as gfx942 or sm_90a; `--list-targets` shows them all");
            error.suggest(&target.to_lowercase(), self.kinds().flat_map(TargetKind::names))
        })?;
        Attributes(context).parse(&text)
    }

    pub fn resolve(
        &self,
        context: &Context,
        attribute: Attribute<'_>,
        options: &Options,
    ) -> Result<(Box<dyn TargetAttr>, Vec<Diagnostic>)> {
        let parameters = Parameters::of(context, attribute);
        for kind in self.kinds() {
            if let Some(target) = kind.resolve(&parameters, options)? {
                return Ok((target, parameters.into_warnings()));
            }
        }
        let error = Diagnostic::error(Kind::Target, format!("there is no serializer for `#{}`", parameters.name()));
        Err(error.help("use #rocdl.target or #nvvm.target, or replace the targets with `--target`").into())
    }
}
