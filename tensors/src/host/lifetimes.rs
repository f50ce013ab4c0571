//! Finds out which tensors each statement needs in memory.

use std::collections::{HashMap, HashSet};

use crate::expr::Tensor;
use crate::graph::{Region, Statement, Typed};
use crate::kernel::Schedule;

pub fn tensors_among(values: &[Typed]) -> Vec<Tensor> {
    values.iter().filter_map(|typed| typed.value.as_tensor()).collect()
}

/// The tensors whose memory `statement` takes over, or else copies.
fn taken_by(statement: &Statement) -> Vec<Tensor> {
    match statement {
        Statement::Launch(kernel) if let Schedule::Update { base, .. } = kernel.schedule => vec![base],
        Statement::For { firsts, .. } | Statement::While { firsts, .. } => tensors_among(firsts),
        _ => Vec::new(),
    }
}

/// The tensors that `statement` uses in any other way, in its regions too.
pub fn read_by(statement: &Statement) -> HashSet<Tensor> {
    let mut read = match statement {
        Statement::Launch(kernel) => kernel.inputs.iter().copied().collect(),
        Statement::Fetch { tensor, .. } | Statement::ToMemref { tensor, .. } => HashSet::from([*tensor]),
        _ => HashSet::new(),
    };
    for region in statement.regions() {
        read.extend(last_uses(region).into_keys());
    }
    read
}

/// The number of the last statement of `region` that uses each tensor. Its results come after all of them.
pub fn last_uses(region: &Region) -> HashMap<Tensor, usize> {
    let mut last = HashMap::new();
    for (number, (statement, _)) in region.statements.iter().enumerate() {
        last.extend(read_by(statement).into_iter().chain(taken_by(statement)).map(|tensor| (tensor, number)));
    }
    last.extend(tensors_among(&region.results).into_iter().map(|tensor| (tensor, region.statements.len())));
    last
}

/// The tensors that are handed on somewhere in `region`, and so are better off in allocations of their own.
pub fn handed_on(region: &Region) -> HashSet<Tensor> {
    let mut all = HashSet::from_iter(tensors_among(&region.results));
    for (statement, _) in &region.statements {
        all.extend(taken_by(statement));
        all.extend(statement.regions().into_iter().flat_map(handed_on));
    }
    all
}
