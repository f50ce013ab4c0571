//! A list of passes, each of which runs only if the IR holds something for it to do.

use std::collections::BTreeSet;

use crate::Result;
use crate::mends::{self, Setting};
use crate::mlir::{Ir, Nesting, Op};
use crate::pipeline::{self, Element, matches};
pub use crate::runner::leftovers::{check_lowered, remedy_for_types};
use crate::runner::registry::Pass;

/// Passes in order, each with the operations that call for it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Lowering {
    rules: Vec<Rule>,
}

/// Some passes, and when to run them.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Rule {
    /// Empty for a rule that always runs.
    triggers: Vec<String>,
    passes: String,
}

impl Lowering {
    /// A lowering that does nothing.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds `passes`, which is pipeline text such as `cse,canonicalize{top-down=false}`.
    pub fn always(self, passes: impl Into<String>) -> Self {
        self.when(&[], passes)
    }

    /// Adds `passes`, to run if by then the IR holds one of `operations`. A name that ends in `*` is a prefix.
    pub fn when(mut self, operations: &[&str], passes: impl Into<String>) -> Self {
        self.rules
            .push(Rule { triggers: operations.iter().map(|&name| name.to_owned()).collect(), passes: passes.into() });
        self
    }

    /// Adds the passes of `later`.
    pub fn then(mut self, later: Self) -> Self {
        self.rules.extend(later.rules);
        self
    }

    /// Runs the rules that apply, adding each pass to `chosen` as it starts. Does not verify. `index_bits` is the width
    /// that an `index` will have.
    #[doc(hidden)]
    pub fn run(&self, ir: &mut Ir<'_>, index_bits: u32, chosen: &mut Vec<String>) -> Result<()> {
        let setting =
            Setting { nesting: Nesting::Implicit, verifies: false, index_bits: Some(index_bits), is_named: false };
        let mut present = None;
        for rule in &self.rules {
            if !rule.triggers.is_empty() {
                let present = present.get_or_insert_with(|| operation_names(ir.root()));
                if !rule.triggers.iter().any(|trigger| present.iter().any(|name| matches(trigger, name))) {
                    continue;
                }
            }
            present = None;
            for element in pipeline::parse(&rule.passes)? {
                chosen.push(element.to_string());
                match &element {
                    Element::Pass { name, options } if let Some(pass) = Pass::named(name) => pass.run(ir, options)?,
                    _ => mends::run_upstream(ir, &element, setting)?,
                }
            }
        }
        Ok(())
    }
}

fn operation_names(root: Op<'_>) -> Vec<String> {
    // A name is stored once in its context, so its address stands for it and no text need be compared.
    let mut seen = BTreeSet::new();
    let names = root.walk().into_iter().map(Op::name).filter(|name| seen.insert(name.as_ptr()));
    names.filter(|name| *name != "gpu.module").map(str::to_owned).collect()
}
