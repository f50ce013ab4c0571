//! A list of passes, each of which runs only if the IR holds something for it to do.

use std::collections::BTreeSet;

use melior::ir::TypeLike;

use crate::mlir::{AttributeExt, Ir, Nesting, Op, TypeExt, Value, ValueExt};
use crate::pipeline::{self, Element, matches};
use crate::registry::Pass;
use crate::{Kind, Result, bail};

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

    /// Runs the rules that apply, adding each pass to `chosen` as it starts. Does not verify.
    #[doc(hidden)]
    pub fn run(&self, ir: &mut Ir<'_>, chosen: &mut Vec<String>) -> Result<()> {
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
                let text = element.to_string();
                chosen.push(text.clone());
                match &element {
                    Element::Pass { name, options } if let Some(pass) = Pass::named(name) => pass.run(ir, options)?,
                    _ => ir.run_upstream(&text, Nesting::Implicit, false)?,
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

/// Fails at the first operation inside `root` that is not one of `lowered`, naming it and `destination`.
pub fn check_lowered(root: Op<'_>, lowered: &[&str], destination: &str) -> Result<()> {
    let mut left = root.walk();
    left.retain(|op| {
        op.dialect() != "llvm" && *op != root && !lowered.iter().any(|pattern| matches(pattern, op.name()))
    });
    // A cast is what remains beside an operation that did not convert. A parent fails because of its children, unless
    // it is itself on tensors.
    let is_on_tensors = |op: &Op<'_>| op.operands().iter().chain(&op.results()).any(|value| value.ty().is_tensor());
    let is_cause =
        |op: &&Op<'_>| op.name() != "builtin.unrealized_conversion_cast" && (!op.has_body() || is_on_tensors(op));
    let Some(op) = left.iter().find(is_cause).or_else(|| left.iter().find(|op| op.has_body())).or(left.first()) else {
        return Ok(());
    };
    let list =
        |values: Vec<Value<'_>>| values.into_iter().map(|value| value.ty().to_text()).collect::<Vec<_>>().join(", ");
    let types = op
        .attribute("function_type")
        .map_or_else(|| format!("({}) -> ({})", list(op.operands()), list(op.results())), AttributeExt::to_text);
    let error = op.error(Kind::Unsupported, format!("`{}` cannot be lowered for {destination}", op.name()));
    let error = error.note(format!("its type is {types}"));
    bail!(if types.contains("tensor<") {
        error.help("bufferize the program first, as with `--one-shot-bufferize`")
    } else {
        error
    })
}
