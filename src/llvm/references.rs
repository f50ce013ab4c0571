//! Which of a module's globals refer to which.

use std::collections::HashMap;

use indexmap::IndexSet;

use super::{Global, LlvmModule};

/// The address space of workgroup memory, in both vendors' back ends.
pub(crate) const WORKGROUP: u32 = 3;

pub(crate) struct References<'m>(HashMap<Global<'m>, Vec<Global<'m>>>);

impl<'m> References<'m> {
    pub fn of(module: &'m LlvmModule) -> Self {
        let mut edges = HashMap::<_, Vec<_>>::new();
        for used in module.globals().into_iter().filter(|global| !global.is_declaration() || global.is_variable()) {
            for user in used.value().users() {
                if let Some(user) = user.as_global().or_else(|| user.as_instruction()?.function()) {
                    edges.entry(user).or_default().push(used);
                }
            }
        }
        Self(edges)
    }

    /// `start` and every definition and variable that it refers to, directly or not.
    pub fn reachable_from(&self, start: Global<'m>) -> IndexSet<Global<'m>> {
        self.walk_from(start).collect()
    }

    /// The same, nearest first, and found only as they are asked for.
    pub fn walk_from(&self, start: Global<'m>) -> impl Iterator<Item = Global<'m>> {
        let mut reached = IndexSet::from([start]);
        let mut next = 0;
        std::iter::from_fn(move || {
            let global = *reached.get_index(next)?;
            reached.extend(self.0.get(&global).into_iter().flatten());
            next += 1;
            Some(global)
        })
    }
}
