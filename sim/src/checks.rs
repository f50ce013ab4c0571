//! The checks that can be turned off.

use std::str::FromStr;

/// What the simulator looks for, besides addresses, alignment and barriers, which it always checks. The default is all
/// of it. It is parsed from `all`, `none`, or a list of the fields' names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Checks {
    /// Accesses to one place by two threads, one of which writes, with nothing to order them.
    pub races: bool,
    /// Uses of values that nothing has written.
    pub unwritten: bool,
    /// Uses of an asynchronous operation's result before its wait, and of its source before its fence.
    pub waits: bool,
    /// Launches and accesses that break a promise in the kernel's table.
    pub promises: bool,
    /// The faults that the optimizer erases, which are looked for in a second build if a kernel has one.
    pub source: bool,
}

impl Checks {
    /// Every check.
    pub const ALL: Self = Self { races: true, unwritten: true, waits: true, promises: true, source: true };
    /// Only those that are always made.
    pub const NONE: Self = Self { races: false, unwritten: false, waits: false, promises: false, source: false };

    /// Whether it must be known which accesses come before which.
    pub(crate) fn need_order(self) -> bool {
        self.races || self.waits
    }
}

impl Default for Checks {
    fn default() -> Self {
        Self::ALL
    }
}

impl FromStr for Checks {
    type Err = String;

    fn from_str(list: &str) -> Result<Self, String> {
        let mut checks = Self::NONE;
        for name in list.split(',').map(str::trim) {
            match name {
                "all" => checks = Self::ALL,
                "none" => {}
                "races" => checks.races = true,
                "unwritten" => checks.unwritten = true,
                "waits" => checks.waits = true,
                "promises" => checks.promises = true,
                "source" => checks.source = true,
                _ => return Err(format!("`{name}` is not all, none, races, unwritten, waits, promises or source")),
            }
        }
        Ok(checks)
    }
}
