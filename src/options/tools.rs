//! The options that say where libraries and tools are.

use std::collections::HashMap;
use std::ffi::{OsStr, OsString};
use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use crate::support::input::LinkInput;

/// Where libraries and tools are. The cache is shared between machines, so its key has none of these places: a
/// target's [`fingerprint`](crate::target::TargetAttr::fingerprint) stands for what it found there.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ToolOptions {
    /// The only folder to take AMD's device libraries from.
    pub rocm_path: Option<PathBuf>,
    /// The only folder to take NVIDIA's tools from.
    pub cuda_path: Option<PathBuf>,
    /// A serializing pass's `toolkit`, which may be any vendor's.
    pub toolkit: Option<PathBuf>,
    pub(crate) supplied_libraries: Vec<LinkInput>,
    pub(crate) link: Vec<LinkInput>,
    pub(super) environment: Environment,
}

impl ToolOptions {
    /// One of the environment variables that toolkits are found through. An empty one counts as unset.
    pub fn variable(&self, name: &str) -> Option<&OsStr> {
        self.environment.0.get(OsStr::new(name)).map(OsString::as_os_str).filter(|value| !value.is_empty())
    }
}

#[derive(Clone, Default)]
pub(super) struct Environment(pub Arc<HashMap<OsString, OsString>>);

impl fmt::Debug for Environment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // The values may be secrets.
        f.write_str("…")
    }
}
