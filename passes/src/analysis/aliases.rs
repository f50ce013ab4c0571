//! Follows a buffer through the views, choices and loops that pass it on.

use melior::ir::TypeLike;

use crate::mlir::{Op, Value, ValueExt};

fn is_memref(value: &Value<'_>) -> bool {
    value.ty().is_mem_ref() || value.ty().is_unranked_mem_ref()
}

/// Whether `op` ends a block, and so hands its operands to another block or to the operation around it.
pub(crate) fn is_terminator(op: Op<'_>) -> bool {
    op.next().is_none()
}

/// Every value that may be `buffer` or a part of it, `buffer` first, and every operation that uses one of them.
///
/// Any memref that comes out of an operation, or into one of its blocks, is taken to be one that went in.
pub(crate) fn follow(buffer: Value<'_>) -> (Vec<Value<'_>>, Vec<Op<'_>>) {
    let mut aliases = vec![buffer];
    let mut users = indexmap::IndexSet::new();
    let mut next = 0;
    while let Some(&alias) = aliases.get(next) {
        for user in alias.users().into_iter().filter(|user| users.insert(*user)) {
            let heir = user.parent().filter(|_| is_terminator(user)).unwrap_or(user);
            let mut heirs = heir.results();
            if !crate::analysis::symbols::is_function(heir) {
                heirs.extend(
                    heir.blocks()
                        .into_iter()
                        .filter_map(|block| block.first().copied())
                        .flat_map(Op::arguments_of_its_block),
                );
            }
            heirs.retain(|value| is_memref(value) && !aliases.contains(value));
            aliases.extend(heirs);
        }
        next += 1;
    }
    (aliases, users.into_iter().collect())
}

/// Whether the operation only makes a view of a buffer, passes it on, or reads it.
pub(crate) fn never_writes(user: Op<'_>) -> bool {
    let passes_on =
        matches!(user.name(), "scf.for" | "scf.while" | "scf.yield" | "scf.condition" | "affine.for" | "affine.yield");
    let exposes = is_terminator(user) || user.name() == "memref.extract_aligned_pointer_as_index";
    passes_on || !exposes && user.effect() != crate::mlir::Effect::Any
}
