//! The options that say how the work is done and watched. They never affect a result.

use crate::cache::Cache;
use crate::support::callback::Callback;
use crate::support::pool::Permits;

type SaveStage = dyn Fn(&str, &[u8]) + Send + Sync;
type WriteText = dyn Fn(&[u8]) + Send + Sync;

#[derive(Clone, Debug, Default)]
pub(crate) struct ControlOptions {
    pub jobs: Option<usize>,
    pub permits: Option<Permits>,
    pub cache: Option<Cache>,
    /// The limit that [`Options::set`](super::Options::set) gives each cache.
    pub cache_size: Option<u64>,
    pub progress: Option<Callback<dyn Fn(Progress) + Send + Sync>>,
    pub is_cancelled: Option<Callback<dyn Fn() -> bool + Send + Sync>>,
    pub save_stage: Option<Callback<SaveStage>>,
    /// The passes before which the IR is shown, those after which it is, and where it goes.
    pub dumps: Option<([Vec<String>; 2], Callback<WriteText>)>,
}

/// How far the serializing of one input has got.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Progress {
    /// The objects that are finished.
    pub done: usize,
    /// The objects to compile, which leaves out those that were in the cache.
    pub total: usize,
}
