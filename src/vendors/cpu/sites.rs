//! Numbers the places where a thread may stop for others.
//!
//! The runtime lets the lanes at the lowest site go first. With sites in an order in which a branch's arms come before
//! what follows them, and a loop's body before its back edge and that before its exits, lanes that diverge meet again
//! where they would on a GPU.

use std::collections::{BTreeMap, HashMap, HashSet};

use crate::llvm::{BasicBlock, Builder, Global, Instruction, LlvmModule};

/// Whether a call of `function` involves other threads.
fn is_meeting(function: Global<'_>) -> bool {
    function.is_intrinsic() && (function.has_flag("convergent") || super::matrices::is_handled(&function.name()))
}

/// Marks every helper to be inlined, if threads meet anywhere. Calls from two places must not look like one site.
pub(super) fn inline_around_meetings(module: &LlvmModule) -> bool {
    let functions = module.functions();
    let helpers: Vec<_> = functions.iter().filter(|it| !it.is_declaration() && !it.is_kernel()).collect();
    let is_needed = !helpers.is_empty() && functions.iter().any(|function| is_meeting(*function));
    for helper in helpers.into_iter().filter(|_| is_needed) {
        for flag in ["optnone", "noinline"] {
            helper.clear_flag(flag);
        }
        helper.set_flag("alwaysinline");
    }
    is_needed
}

#[derive(Debug, PartialEq)]
enum Visit<B> {
    Block(B),
    /// The end of the loop with this header, whose blocks are the visits from this position on.
    BackEdge(B, usize),
}

/// The strongly connected components of `within` that `roots` reach, each before those that it leads to, and each
/// with the block by which it was entered first.
fn components<B: Copy + Eq + std::hash::Hash>(
    roots: &[B],
    within: &HashSet<B>,
    successors: &impl Fn(B) -> Vec<B>,
) -> Vec<Vec<B>> {
    // Gabow's algorithm, without recursion. A finished block's position is `usize::MAX`.
    let mut position = HashMap::new();
    let mut open = Vec::new();
    let mut starts = Vec::<usize>::new();
    let mut found = Vec::new();
    let mut work: Vec<_> = roots.iter().map(|&root| (root, false)).collect();
    while let Some((block, is_leaving)) = work.pop() {
        match position.get(&block) {
            None if within.contains(&block) => {
                position.insert(block, open.len());
                starts.push(open.len());
                open.push(block);
                work.push((block, true));
                work.extend(successors(block).into_iter().map(|next| (next, false)));
            }
            Some(&at) if is_leaving && starts.last() == Some(&at) => {
                starts.pop();
                position.extend(open[at..].iter().map(|&member| (member, usize::MAX)));
                found.push(open.split_off(at));
            }
            Some(&at) if !is_leaving => starts.truncate(starts.partition_point(|&start| start <= at)),
            _ => {}
        }
    }
    found.reverse();
    found
}

fn order<B: Copy + Eq + std::hash::Hash>(
    roots: &[B],
    within: &HashSet<B>,
    successors: &impl Fn(B) -> Vec<B>,
    visits: &mut Vec<Visit<B>>,
) {
    for component in components(roots, within, successors) {
        let header = component[0];
        let start = visits.len();
        visits.push(Visit::Block(header));
        if component.len() > 1 || successors(header).contains(&header) {
            order(&successors(header), &component[1..].iter().copied().collect(), successors, visits);
            visits.push(Visit::BackEdge(header, start));
        }
    }
}

/// Tells the runtime of each site before it is reached. Returns the source positions of the barriers and traps.
pub(super) fn number(module: &mut LlvmModule) -> BTreeMap<u64, String> {
    Builder::edit(module, |module, builder| {
        let mut places = BTreeMap::new();
        let mut sites = 1_u64..;
        let mut mark = |anchor: Instruction<'_>, function: &str| {
            let site = sites.next().unwrap_or_default();
            builder.before(anchor, |builder| builder.call(function, &[builder.constant(32, site)], builder.void()));
            site
        };
        for function in module.functions() {
            let blocks = function.blocks();
            let mut visits = Vec::new();
            let mut last_exchange = None;
            order(
                &blocks[..blocks.len().min(1)],
                &blocks.iter().copied().collect(),
                &BasicBlock::successors,
                &mut visits,
            );
            for (position, visit) in visits.into_iter().enumerate() {
                match visit {
                    Visit::Block(block) => {
                        for call in block.instructions() {
                            let Some(callee) = call.callee().and_then(|callee| callee.as_global()) else { continue };
                            let name = callee.name();
                            let is_reported = name == "llvm.trap" || is_meeting(callee) && name.contains("barrier");
                            if is_reported {
                                let site = mark(call, "cpu.at");
                                places.extend(call.location().map(|place| (site, place.to_string())));
                            } else if is_meeting(callee) {
                                mark(call, "cpu.at");
                                last_exchange = Some(position);
                            }
                        }
                    }
                    // Lanes wait at the top of the loop until the rest have finished the turn before.
                    Visit::BackEdge(header, start) if last_exchange >= Some(start) => {
                        header.instructions().into_iter().find(|it| !it.is_phi()).map(|first| mark(first, "cpu.join"));
                    }
                    Visit::BackEdge(..) => {}
                }
            }
        }
        places
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn visits(edges: &[Vec<usize>]) -> Vec<Visit<usize>> {
        let mut visits = Vec::new();
        order(&[0], &(0..edges.len()).collect(), &|block| edges[block].clone(), &mut visits);
        visits
    }

    #[test]
    fn a_loop_ends_before_its_exit() {
        use Visit::*;
        let edges = [vec![1], vec![4, 2], vec![2, 3], vec![1], vec![]];
        assert_eq!(visits(&edges), [Block(0), Block(1), Block(2), BackEdge(2, 2), Block(3), BackEdge(1, 1), Block(4)]);
    }

    #[test]
    fn every_edge_goes_forward_or_to_the_header_of_a_loop_around_it() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            let count = rng.usize(1..10);
            let edges: Vec<Vec<_>> =
                (0..count).map(|_| (0..rng.usize(..3)).map(|_| rng.usize(..count)).collect()).collect();
            let visits = visits(&edges);
            let at = |block| visits.iter().position(|visit| *visit == Visit::Block(block));
            for (from, position) in (0..count).filter_map(|block| Some((block, at(block)?))) {
                for &to in &edges[from] {
                    let target = at(to).unwrap();
                    assert!(
                        target > position || visits[position..].contains(&Visit::BackEdge(to, target)),
                        "{edges:?}"
                    );
                }
            }
        }
    }
}
