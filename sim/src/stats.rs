//! What the simulator counts. Counts, never a predicted time.

use std::collections::BTreeMap;
use std::ops::AddAssign;

use serde::Serialize;

use crate::Position;

/// The bytes in one transaction with global memory.
const SECTOR: u64 = 32;
/// Workgroup memory serves one word from each bank in one turn.
const BANKS: u64 = 32;

/// The kinds of instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Class {
    Integer,
    Float,
    Conversion,
    Move,
    Memory,
    Atomic,
    Matrix,
    Subgroup,
    Synchronization,
    Control,
}

impl Class {
    pub fn name(self) -> &'static str {
        match self {
            Self::Integer => "integer",
            Self::Float => "float",
            Self::Conversion => "conversion",
            Self::Move => "move",
            Self::Memory => "memory",
            Self::Atomic => "atomic",
            Self::Matrix => "matrix",
            Self::Subgroup => "subgroup",
            Self::Synchronization => "synchronization",
            Self::Control => "control",
        }
    }
}

macro_rules! counts {
    ($($(#[$doc:meta])* $name:ident,)*) => {
        /// What a kernel, or one line of it, has done.
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
        #[non_exhaustive]
        pub struct Counts {
            $($(#[$doc])* pub $name: u64,)*
        }

        impl AddAssign for Counts {
            fn add_assign(&mut self, other: Self) {
                $(self.$name += other.$name;)*
            }
        }
    };
}

counts! {
    /// Instructions, each counted once for the lanes of a subgroup that execute it together.
    instructions,
    /// The same, counted for each of those lanes.
    thread_instructions,
    /// Conditional branches.
    branches,
    /// Those at which a subgroup's lanes went different ways.
    divergent_branches,
    /// Bytes that threads read from global and constant memory.
    global_bytes_read,
    /// Bytes that they wrote there.
    global_bytes_written,
    /// Bytes that threads read from workgroup memory.
    workgroup_bytes_read,
    /// Bytes that they wrote there.
    workgroup_bytes_written,
    /// Bytes that threads read from their stacks.
    private_bytes_read,
    /// Bytes that they wrote there.
    private_bytes_written,
    /// The 32-byte sectors of global memory that each instruction touched.
    transactions,
    /// The fewest sectors that could hold the same bytes.
    least_transactions,
    /// The extra turns that workgroup memory took because lanes wanted different words of one bank.
    bank_conflicts,
}

impl Counts {
    /// Counts one instruction's accesses to global memory, each of `size` bytes.
    pub(crate) fn add_transactions(&mut self, mut addresses: Vec<u64>, size: u64) {
        addresses.sort_unstable();
        addresses.dedup();
        self.least_transactions += (addresses.len() as u64 * size).div_ceil(SECTOR);
        let sectors = addresses.iter().flat_map(|address| address / SECTOR..=address.saturating_add(size - 1) / SECTOR);
        let mut sectors: Vec<_> = sectors.collect();
        sectors.dedup();
        self.transactions += sectors.len() as u64;
    }

    /// The same for workgroup memory. Wide accesses are served for fewer lanes at a time.
    pub(crate) fn add_bank_conflicts(&mut self, accesses: &[(usize, u64)], size: u64) {
        let lanes_in_turn = (BANKS / size.div_ceil(4)).max(1) as usize;
        for turn in accesses.chunk_by(|a, b| a.0 / lanes_in_turn == b.0 / lanes_in_turn) {
            let mut words: Vec<_> = turn.iter().flat_map(|(_, at)| at / 4..=(at + size - 1) / 4).collect();
            words.sort_unstable();
            words.dedup();
            let mut demand = [0_u64; BANKS as usize];
            for word in words {
                demand[(word % BANKS) as usize] += 1;
            }
            self.bank_conflicts += demand.into_iter().max().unwrap_or(1) - 1;
        }
    }
}

/// What one line has done.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct LineStats {
    /// The line. Its column is 0.
    #[serde(flatten)]
    pub position: Position,
    /// The sums over its instructions.
    #[serde(flatten)]
    pub counts: Counts,
}

/// What a kernel has done, over all its launches.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct KernelStats {
    /// Its name.
    pub name: String,
    /// How often it was launched.
    pub launches: u64,
    /// The blocks in all those launches.
    pub blocks: u64,
    /// The lanes in each of its subgroups.
    pub subgroup_size: u32,
    /// The sums over its lines.
    #[serde(flatten)]
    pub counts: Counts,
    /// [`Counts::instructions`] by kind.
    pub classes: BTreeMap<&'static str, u64>,
    /// Each line that was executed, in order.
    pub lines: Vec<LineStats>,
}

impl KernelStats {
    pub(crate) fn add(&mut self, instructions: impl Iterator<Item = (Position, Class, Counts)>) {
        let mut lines: BTreeMap<_, _> = self.lines.drain(..).map(|line| (line.position, line.counts)).collect();
        for (position, class, counts) in instructions {
            self.counts += counts;
            *self.classes.entry(class.name()).or_default() += counts.instructions;
            *lines.entry(Position { column: 0, ..position }).or_default() += counts;
        }
        self.lines = lines.into_iter().map(|(position, counts)| LineStats { position, counts }).collect();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stride_wastes_sectors() {
        for (stride, expected) in [(0, (1, 1)), (4, (4, 4)), (8, (8, 4)), (128, (32, 4))] {
            let mut counts = Counts::default();
            counts.add_transactions((0..32).map(|lane| 256 + lane * stride).collect(), 4);
            assert_eq!((counts.transactions, counts.least_transactions), expected, "{stride}");
        }
    }

    #[test]
    fn lanes_conflict_on_different_words_of_a_bank() {
        for (stride, size, expected) in [(0, 4, 0), (4, 4, 0), (8, 4, 1), (128, 4, 31), (132, 4, 0), (16, 16, 0)] {
            let mut counts = Counts::default();
            counts.add_bank_conflicts(&Vec::from_iter((0..32).map(|lane| (lane, lane as u64 * stride))), size);
            assert_eq!(counts.bank_conflicts, expected, "{stride}");
        }
    }
}
