//! Looks symbols up, and follows the references between them.

use std::collections::HashMap;

use indexmap::IndexSet;

use crate::mlir::{AttributeExt, Op};

/// The symbols defined directly in a module.
pub struct Symbols<'a>(HashMap<String, Op<'a>>);

impl<'a> Symbols<'a> {
    /// Those of `module`.
    pub fn of(module: Op<'a>) -> Self {
        Self(module.children().into_iter().filter_map(|op| Some((op.symbol()?, op))).collect())
    }

    /// The operation that defines `name`.
    pub fn get(&self, name: &str) -> Option<Op<'a>> {
        self.0.get(name).copied()
    }

    pub(crate) fn insert(&mut self, name: String, op: Op<'a>) {
        self.0.insert(name, op);
    }

    /// `stem`, or else `stem` with the first numeric suffix that is free.
    pub fn unused_name(&self, stem: &str) -> String {
        let candidates = std::iter::once(stem.to_owned()).chain((self.0.len()..).map(|n| format!("{stem}_{n}")));
        candidates.into_iter().find(|name| !self.0.contains_key(name)).unwrap_or_default()
    }

    /// `start` and every symbol that it refers to, directly or not.
    pub fn reachable_from(&self, start: Op<'a>) -> IndexSet<Op<'a>> {
        let mut reached = IndexSet::from([start]);
        let mut next = 0;
        while let Some(&op) = reached.get_index(next) {
            reached.extend(references_within(op).into_iter().filter_map(|(_, name)| self.get(&name)));
            next += 1;
        }
        reached
    }
}

/// Each reference by a plain name in or under `op`, with the operation that makes it.
pub(crate) fn references_within(op: Op<'_>) -> Vec<(Op<'_>, String)> {
    let plain = |path: Vec<String>| <[String; 1]>::try_from(path).ok().map(|[name]| name);
    op.walk()
        .into_iter()
        .flat_map(|user| user.symbol_references().into_iter().filter_map(plain).map(move |name| (user, name)))
        .collect()
}

pub(crate) fn is_function(op: Op<'_>) -> bool {
    matches!(op.name(), "gpu.func" | "func.func" | "llvm.func" | "async.func")
}

/// Whether a global is marked `constant`.
pub(crate) fn is_constant(global: Op<'_>) -> bool {
    global.attribute("constant").is_some_and(|flag| flag.as_integer() != Some(0))
}

/// The function that `op` is in.
pub(crate) fn enclosing_function(op: Op<'_>) -> Option<Op<'_>> {
    op.ancestors().find(|ancestor| is_function(*ancestor))
}
