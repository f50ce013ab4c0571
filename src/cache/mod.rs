//! Keeps bytes under a hash, in a folder or on a server. Knows nothing of what the bytes are.

mod folder;
mod redis;

use std::ffi::OsStr;
use std::fmt;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use gpu_opt_passes::{Diagnostic, Kind, Result};
use serde::Serialize;

use self::folder::Folder;
use self::redis::Redis;

/// How long a cache that failed is left alone, so that one that is down costs one wait and one warning.
const REST: Duration = Duration::from_secs(60);

pub(crate) type Key = blake3::Hash;

/// What is in a [`Cache`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct CacheStats {
    /// The objects that it holds, and the single kernels.
    pub entries: u64,
    /// Their size.
    pub bytes: u64,
}

/// Where entries are kept. An error is a reason in words, with no secret in it.
trait Store: fmt::Display + Send + Sync {
    fn get(&self, keys: &[Key]) -> Result<Vec<Option<Vec<u8>>>, String>;
    fn put(&self, entries: Vec<(Key, Vec<u8>)>, size_limit: u64) -> Result<(), String>;
    fn stats(&self) -> Result<CacheStats, String>;
    fn clear(&self) -> Result<(), String>;
}

/// A store of compiled objects, which any number of processes and machines may share.
///
/// ```
/// use gpu_opt::{Cache, Options};
///
/// let options = Options::new().cache(Cache::new("redis://build-cache:6379")?);
/// # Ok::<(), gpu_opt::Error>(())
/// ```
#[derive(Clone)]
pub struct Cache {
    store: Arc<dyn Store>,
    size_limit: u64,
    failed_at: Arc<Mutex<Option<Instant>>>,
}

impl Cache {
    /// The cache in a folder, or at a `redis://` URL. Nothing is opened until it is used.
    pub fn new(location: impl AsRef<OsStr>) -> Result<Self> {
        let location = location.as_ref();
        let store: Arc<dyn Store> = match location.to_str().and_then(|text| Some((text, text.split_once("://")?.0))) {
            None => Arc::new(Folder::new(location.into())),
            Some((url, "redis")) => Arc::new(Redis::new(url).ok_or_else(|| usage("the cache's URL is malformed"))?),
            Some(_) => return Err(usage("the cache's URL is of an unknown kind").into()),
        };
        Ok(Self { store, size_limit: 1 << 30, failed_at: Arc::default() })
    }

    /// Sets the size, in bytes, above which a folder's least recently used entries are removed. The default is
    /// 1 GiB. A server has its own limit.
    #[must_use]
    pub fn size_limit(self, bytes: u64) -> Self {
        Self { size_limit: bytes, ..self }
    }

    /// Counts what it holds.
    pub fn stats(&self) -> Result<CacheStats> {
        self.store
            .stats()
            .map_err(|why| Diagnostic::error(Kind::Io, format!("cannot read the cache `{self}`: {why}")).into())
    }

    /// Removes its entries, and nothing else that is in the same place.
    pub fn clear(&self) -> Result<()> {
        self.store
            .clear()
            .map_err(|why| Diagnostic::error(Kind::Io, format!("cannot clear the cache `{self}`: {why}")).into())
    }

    /// Runs `operation` unless the store failed lately. A failure becomes a warning.
    fn attempt<T>(
        &self,
        warnings: &mut Vec<Diagnostic>,
        operation: impl FnOnce(&dyn Store) -> Result<T, String>,
    ) -> Option<T> {
        let failed_at = || self.failed_at.lock().unwrap_or_else(PoisonError::into_inner);
        if failed_at().is_some_and(|at| at.elapsed() < REST) {
            return None;
        }
        let warn = |why| {
            *failed_at() = Some(Instant::now());
            warnings.push(Diagnostic::warning(Kind::Cache, format!("compiling without the cache `{self}`: {why}")));
        };
        operation(self.store.as_ref()).map_err(warn).ok()
    }

    /// The value under each key. An entry that is damaged, or was made for another key, is a miss.
    pub(crate) fn get(&self, keys: &[Key], warnings: &mut Vec<Diagnostic>) -> Vec<Option<Vec<u8>>> {
        let mut entries = self.attempt(warnings, |store| store.get(keys)).unwrap_or_default().into_iter();
        let unseal = |key: &Key| {
            let mut value = entries.next().flatten()?;
            let seal = value.split_off(value.len().checked_sub(blake3::OUT_LEN)?);
            (blake3::keyed_hash(key.as_bytes(), &value) == seal[..]).then_some(value)
        };
        keys.iter().map(unseal).collect()
    }

    pub(crate) fn put(&self, mut entries: Vec<(Key, Vec<u8>)>, warnings: &mut Vec<Diagnostic>) {
        for (key, value) in &mut entries {
            value.extend(*blake3::keyed_hash(key.as_bytes(), value).as_bytes());
        }
        if !entries.is_empty() {
            self.attempt(warnings, |store| store.put(entries, self.size_limit));
        }
    }
}

/// The URL is not quoted, since it may hold a password.
fn usage(message: &str) -> Diagnostic {
    Diagnostic::error(Kind::Usage, message).help("give a folder, or redis://[[USER]:PASSWORD@]HOST[:PORT][/DB]")
}

/// Where it is, without any password.
impl fmt::Display for Cache {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.store.fmt(f)
    }
}

impl fmt::Debug for Cache {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.store.fmt(f)
    }
}
