//! The order in which diverged lanes run, so that they come together again where a GPU's would.
//!
//! Blocks are ranked in the order of the control flow, whatever their order in the text. All of a loop comes before
//! its exits, and its header after its body, so lanes wait for each other both at the next turn and after the last.

use petgraph::algo::kosaraju_scc;
use petgraph::graphmap::DiGraphMap;

use super::instruction::{Action, Instruction};

/// Loops that are nested deeper keep the order of the text.
const MAX_DEPTH: usize = 16;

/// Ranks one function's instructions, of which the first has the number `start`.
pub(super) fn rank(code: &mut [Instruction], start: u32) {
    let targets = |instruction: &Instruction| match &instruction.action {
        Action::Branch(target) => vec![(target - start) as usize],
        Action::Switch(_, targets) => targets.iter().map(|target| (target - start) as usize).collect(),
        _ => Vec::new(),
    };
    let leaves =
        |it: &Instruction| matches!(it.action, Action::Branch(_) | Action::Switch(..) | Action::Return | Action::Exit);
    let mut starts = vec![0];
    for (number, instruction) in code.iter().enumerate().filter(|(_, instruction)| leaves(instruction)) {
        starts.extend(targets(instruction));
        starts.push(number + 1);
    }
    starts.sort_unstable();
    starts.dedup();

    let block_at = |number: usize| starts.partition_point(|&first| first < number);
    let successors = Vec::from_iter(starts.windows(2).map(|bounds| {
        let last = &code[bounds[1] - 1];
        let next = (!leaves(last) || last.guard.is_some()).then_some(bounds[1]);
        Vec::from_iter(targets(last).into_iter().chain(next).map(block_at))
    }));
    let mut order = Vec::new();
    arrange(&successors, &Vec::from_iter(0..successors.len()), None, 0, &mut order);
    for (rank, block) in (0..).zip(order) {
        for instruction in &mut code[starts[block]..starts[block + 1]] {
            instruction.rank = rank;
        }
    }
}

/// Appends `blocks` to `order`. If they are a loop, `header` is the one at which it is entered.
fn arrange(successors: &[Vec<usize>], blocks: &[usize], header: Option<usize>, depth: usize, order: &mut Vec<usize>) {
    let mut graph = DiGraphMap::<usize, ()>::new();
    for &block in blocks {
        graph.add_node(block);
    }
    for &block in blocks {
        for &next in successors[block].iter().filter(|&&next| Some(next) != header) {
            if graph.contains_node(next) {
                graph.add_edge(block, next, ());
            }
        }
    }
    for mut component in kosaraju_scc(&graph).into_iter().rev() {
        component.sort_unstable();
        if component.len() == 1 || depth == MAX_DEPTH {
            order.extend(component.into_iter().filter(|&block| Some(block) != header));
            continue;
        }
        let is_outside = |block: usize| component.binary_search(&block).is_err();
        let is_entry = |block: &usize| graph.neighbors_directed(*block, petgraph::Incoming).any(is_outside);
        let entry = component.iter().copied().find(is_entry).unwrap_or(component[0]);
        arrange(successors, &component, Some(entry), depth + 1, order);
    }
    order.extend(header);
}
