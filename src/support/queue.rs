//! Hands items out to workers, which are threads or fibers, and keeps each to one group for as long as it can.

use std::collections::VecDeque;
use std::sync::{Mutex, MutexGuard, PoisonError};

use indexmap::IndexMap;

#[derive(Default)]
struct Group {
    /// The positions of the items that are left, in order.
    waiting: VecDeque<usize>,
    /// How many workers have joined it.
    workers: usize,
}

pub(super) struct Queue(Mutex<Vec<Group>>);

impl Queue {
    /// `items` has the position and the group of each.
    pub fn new(items: impl Iterator<Item = (usize, usize)>) -> Self {
        let mut by_number = IndexMap::<usize, Group>::new();
        for (position, number) in items {
            by_number.entry(number).or_default().waiting.push_back(position);
        }
        Self(Mutex::new(by_number.into_values().collect()))
    }

    fn groups(&self) -> MutexGuard<'_, Vec<Group>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn group_count(&self) -> usize {
        self.groups().len()
    }

    /// How many items are left.
    pub fn len(&self) -> usize {
        self.groups().iter().map(|group| group.waiting.len()).sum()
    }

    /// The positions of the items that one worker is to take. When its group is done, it joins the one that has the
    /// fewest workers.
    pub fn for_one_worker(&self) -> impl Iterator<Item = usize> {
        let mut own: Option<usize> = None;
        std::iter::from_fn(move || {
            let mut groups = self.groups();
            if let Some(position) = own.and_then(|own| groups[own].waiting.pop_front()) {
                return Some(position);
            }
            let unfinished = groups.iter_mut().enumerate().filter(|(_, group)| !group.waiting.is_empty());
            let (number, group) = unfinished.min_by_key(|(_, group)| group.workers)?;
            own = Some(number);
            group.workers += 1;
            group.waiting.pop_front()
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_worker_keeps_to_its_group_and_then_helps_another() {
        let queue = Queue::new([7, 3, 7, 3, 3, 3].into_iter().enumerate());
        let mut first = queue.for_one_worker();
        let mut second = queue.for_one_worker();
        assert_eq!([first.next(), second.next(), second.next()], [Some(0), Some(1), Some(3)]);
        assert_eq!([first.next(), first.next(), second.next()], [Some(2), Some(4), Some(5)]);
        assert_eq!(queue.len(), 0);
        assert_eq!([first.next(), second.next()], [None, None]);
    }
}
