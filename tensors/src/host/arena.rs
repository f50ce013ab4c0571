//! Lays temporaries out in one allocation. A place is used again once its tensor is no longer needed.

use std::collections::BTreeMap;

/// Each temporary starts at a multiple of this, as an allocation of its own would.
const ALIGNMENT: u64 = 256;

#[derive(Default)]
pub struct Arena {
    /// The end of each range that is in use, by its start.
    taken: BTreeMap<u64, u64>,
    /// The most that it has had to hold.
    pub size: u64,
}

impl Arena {
    /// The start of the first gap that holds `size` bytes.
    pub fn take(&mut self, size: u64) -> u64 {
        let size = size.max(1).next_multiple_of(ALIGNMENT);
        let mut start = 0;
        for (&next, &end) in &self.taken {
            if next - start >= size {
                break;
            }
            start = end;
        }
        let end = start.saturating_add(size);
        self.taken.insert(start, end);
        self.size = self.size.max(end);
        start
    }

    pub fn give_back(&mut self, start: u64) {
        self.taken.remove(&start);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranges_in_use_never_overlap_and_gaps_are_used_again() {
        let mut rng = fastrand::Rng::with_seed(7);
        let mut arena = Arena::default();
        let mut live = Vec::new();
        for _ in 0..5000 {
            if live.len() == 8 || !live.is_empty() && rng.bool() {
                let (start, _) = live.swap_remove(rng.usize(..live.len()));
                arena.give_back(start);
                continue;
            }
            let size = rng.u64(1..=1024);
            let start = arena.take(size);
            assert!(start.is_multiple_of(ALIGNMENT) && start + size <= arena.size);
            assert!(live.iter().all(|&(other, end)| end <= start || start + size <= other));
            live.push((start, start + size));
        }
        assert!(arena.size <= 2 * 8 * 1024);
    }
}
