//! The order in which each thread takes items: the large ones singly, and then the small ones a few at a time, in lockstep.

use std::iter::repeat_with;

use gpu_opt_passes::mlir::lockstep::{self, Stack};

use super::queue::Queue;

/// MLIR and LLVM recurse over the input. Untouched pages cost nothing.
pub(super) const STACK_SIZE: usize = 64 << 20;
/// With more, the fibers' data pushes the code out of the processor's caches.
const MOST_FIBERS: usize = 4;
/// It takes about this many items to repay setting up one more fiber for a group.
const ITEMS_FOR_A_FIBER: usize = 12;

/// What decides where an item runs.
#[derive(Clone, Copy, Default)]
pub(crate) struct Placement {
    /// Each thread or fiber that works for a group has a cost in setting up, so it keeps to one for as long as it can.
    pub group: usize,
    /// Whether it may run as a fiber, and gains by that.
    pub suits_lockstep: bool,
}

pub(super) struct Agenda {
    singly: Queue,
    in_lockstep: Queue,
    threads: usize,
    /// For each thread.
    fibers: usize,
}

impl Agenda {
    /// `placements` has that of each item.
    pub fn new(placements: impl Iterator<Item = Placement>, threads: usize) -> Self {
        let threads = threads.max(1);
        let placements = Vec::from_iter(placements.enumerate());
        let queue_of = |is_wanted: &dyn Fn(&Placement) -> bool| {
            let wanted = placements.iter().filter(|(_, placement)| is_wanted(placement));
            Queue::new(wanted.map(|(position, placement)| (*position, placement.group)))
        };
        let in_lockstep = queue_of(&|placement| placement.suits_lockstep);
        // Each group must be set up once in any case.
        let all_fibers = in_lockstep.group_count().max(in_lockstep.len() / ITEMS_FOR_A_FIBER);
        let fibers = (all_fibers / threads).min(MOST_FIBERS);
        if fibers < 2 {
            return Self { singly: queue_of(&|_| true), in_lockstep: queue_of(&|_| false), threads, fibers: 0 };
        }
        Self { singly: queue_of(&|placement| !placement.suits_lockstep), in_lockstep, threads, fibers }
    }

    pub fn is_empty(&self) -> bool {
        self.singly.len() + self.in_lockstep.len() == 0
    }

    /// Has the calling thread `work` on items until none is left, and returns each one's position and result.
    pub fn drain<R>(&self, work: impl Fn(usize) -> R) -> Vec<(usize, R)> {
        let work = |position| (position, work(position));
        let mut done = Vec::from_iter(self.singly.for_one_worker().map(work));

        // Where the system refuses a stack, there are fewer fibers.
        let mut stacks = Vec::from_iter((0..self.fibers).map_while(|_| Stack::new(STACK_SIZE).ok()));
        if stacks.is_empty() {
            done.extend(self.in_lockstep.for_one_worker().map(work));
            return done;
        }
        let mut sources = Vec::from_iter(repeat_with(|| self.in_lockstep.for_one_worker()).take(stacks.len()));
        loop {
            // The last few are shared out, so that the threads end together.
            let share = self.in_lockstep.len().div_ceil(self.threads);
            let batch = Vec::from_iter(sources.iter_mut().take(share).filter_map(Iterator::next));
            if batch.is_empty() {
                return done;
            }
            let jobs = batch.into_iter().map(|position| move || work(position));
            done.extend(lockstep::run(stacks.iter_mut().zip(jobs)));
        }
    }
}

#[cfg(test)]
mod tests {
    use std::cell::RefCell;

    use gpu_opt_passes::mlir::lockstep::Phase;

    use super::*;

    /// The order in which one thread starts and ends items that are in these groups, where group 0 is of large ones.
    fn starts_and_ends(groups: &[usize], threads: usize) -> Vec<usize> {
        let placements = groups.iter().map(|&group| Placement { group, suits_lockstep: group != 0 });
        let agenda = Agenda::new(placements, threads);
        let log = RefCell::new(Vec::new());
        let work = |position| {
            log.borrow_mut().push(position);
            lockstep::enter(Phase::Link);
            log.borrow_mut().push(position);
        };
        assert_eq!(agenda.drain(work).len(), groups.len());
        assert!(agenda.is_empty());
        log.into_inner()
    }

    #[test]
    fn large_items_go_first_and_then_one_of_each_group_together() {
        assert_eq!(starts_and_ends(&[1, 1, 0, 2, 2], 1), [2, 2, 0, 3, 0, 3, 1, 4, 1, 4]);
    }

    #[test]
    fn few_items_run_one_after_another() {
        assert_eq!(starts_and_ends(&[1, 1, 1], 1), [0, 0, 1, 1, 2, 2]);
        assert_eq!(starts_and_ends(&[1, 2, 3], 2), [0, 0, 1, 1, 2, 2]);
    }
}
