//! What a user can promise about a kernel, so that it is compiled to faster code.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// Something that the compiler cannot prove, and that a kernel's code may rely on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Promise {
    /// Each buffer's first element is on 16 bytes, and each vector access on its own size, up to 16.
    Aligned,
    /// The kernel's buffers do not overlap.
    Noalias,
    /// Atomic updates are relaxed, of device scope, and on ordinary device memory.
    DeviceAtomics,
}

impl Promise {
    /// The bytes to which [`Promise::Aligned`] aligns a buffer.
    pub const ALIGNMENT: u64 = 16;
    const ALL: [Self; 3] = [Self::Aligned, Self::Noalias, Self::DeviceAtomics];

    /// Its name in `--assume`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Aligned => "aligned",
            Self::Noalias => "noalias",
            Self::DeviceAtomics => "device-atomics",
        }
    }

    /// Parses names between commas. The list may be empty.
    pub fn parse_list(list: &str) -> Result<Vec<Self>, String> {
        list.split(',').map(str::trim).filter(|name| !name.is_empty()).map(str::parse).collect()
    }

    /// The text that [`parse_list`](Self::parse_list) takes.
    pub fn list(promises: impl IntoIterator<Item = Self>) -> String {
        Vec::from_iter(promises.into_iter().map(Self::name)).join(",")
    }
}

impl FromStr for Promise {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let found = Self::ALL.into_iter().find(|promise| promise.name() == name);
        found.ok_or_else(|| format!("`{name}` is not aligned, noalias or device-atomics"))
    }
}

impl fmt::Display for Promise {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
