//! Numbers that are joined into groups.

use indexmap::IndexMap;

/// The numbers below some count, each at first in a group of its own.
pub struct Groups {
    /// For each number, a lower one in its group, or itself if it is the lowest.
    leaders: Vec<usize>,
}

impl Groups {
    /// Groups for the numbers below `count`.
    pub fn new(count: usize) -> Self {
        Self { leaders: (0..count).collect() }
    }

    /// Makes one group of the two that `one` and `other` are in.
    pub fn join(&mut self, one: usize, other: usize) {
        let one = self.leader(one);
        let other = self.leader(other);
        self.leaders[one.max(other)] = one.min(other);
    }

    /// `numbers` by their groups, in the order in which they come.
    pub fn among(&mut self, numbers: impl IntoIterator<Item = usize>) -> Vec<Vec<usize>> {
        let mut groups = IndexMap::<_, Vec<_>>::new();
        for number in numbers {
            groups.entry(self.leader(number)).or_default().push(number);
        }
        groups.into_values().collect()
    }

    fn leader(&mut self, mut member: usize) -> usize {
        while self.leaders[member] != member {
            self.leaders[member] = self.leaders[self.leaders[member]];
            member = self.leaders[member];
        }
        member
    }
}
