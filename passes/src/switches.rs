//! Which workarounds of LLVM's and MLIR's faults are on.

use std::collections::BTreeSet;

/// The mends that have been turned off, so that a test can see their faults. By default all are on. The names are
/// those of the table in `src/mends/table.rs`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Switches {
    off: BTreeSet<String>,
}

impl Switches {
    /// Whether the mend `name` is to do its work.
    pub fn is_on(&self, name: &str) -> bool {
        !self.off.contains(name)
    }

    /// Turns the mend `name` off.
    pub fn turn_off(&mut self, name: impl Into<String>) {
        self.off.insert(name.into());
    }

    /// The names of those that are off.
    pub fn off(&self) -> impl Iterator<Item = &String> {
        self.off.iter()
    }
}
