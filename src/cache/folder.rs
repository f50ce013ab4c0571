//! A cache in a folder: one file for each entry, whose time of modification is its time of last use.
//!
//! An entry appears by a rename, so readers need no lock and a killed writer leaves at most a stray file, which is
//! evicted like any other. To spare each write a scan of the folder, writers add their sizes to a ledger.

use std::fmt;
use std::fs::{self, File, Permissions};
use std::io::{self, Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::time::SystemTime;

use super::{CacheStats, Key, Store};
use crate::support::input::read_limited;

/// Entries are in a folder of their own, so that clearing a cache cannot touch anything else.
const ENTRIES: &str = "gpu-opt-objects";
const LEDGER: &str = "gpu-opt-objects.size";
const PARTIAL: &str = ".partial-";

pub(super) struct Folder {
    root: PathBuf,
}

impl Folder {
    pub fn new(root: PathBuf) -> Self {
        Self { root }
    }

    fn path(&self, key: &Key) -> PathBuf {
        self.root.join(ENTRIES).join(key.to_hex().as_str())
    }

    /// Each file's time of last use, size and path.
    fn files(&self) -> io::Result<Vec<(SystemTime, u64, PathBuf)>> {
        let entries = match fs::read_dir(self.root.join(ENTRIES)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
            other => other?,
        };
        let describe = |entry: fs::DirEntry| {
            entry.metadata().ok().and_then(|it| Some((it.modified().ok()?, it.len(), entry.path())))
        };
        Ok(entries.flatten().filter_map(describe).collect())
    }

    /// Applies `update` to the ledger's total, which is `None` if the ledger is new or damaged.
    fn account(&self, update: impl FnOnce(Option<u64>) -> io::Result<u64>) -> io::Result<()> {
        let mut ledger = File::options().read(true).append(true).create(true).open(self.root.join(LEDGER))?;
        // A holder that is stopped must not stall the build. The total may then be off until the next scan.
        for _ in 0..200 {
            if !matches!(ledger.try_lock(), Err(fs::TryLockError::WouldBlock)) {
                break;
            }
            std::thread::sleep(std::time::Duration::from_millis(5));
        }
        let mut text = String::new();
        let total = update((&ledger).take(32).read_to_string(&mut text).ok().and_then(|_| text.parse().ok()))?;
        ledger.set_len(0)?;
        ledger.write_all(total.to_string().as_bytes())
    }

    /// Removes the least recently used files until the rest fit in `room`, and returns their size.
    fn evict(&self, room: u64) -> io::Result<u64> {
        let mut files = self.files()?;
        files.sort();
        let mut total = files.iter().map(|(_, size, _)| size).sum();
        for (_, size, path) in files {
            if total > room || room == 0 {
                fs::remove_file(path)
                    .or_else(|error| if error.kind() == io::ErrorKind::NotFound { Ok(()) } else { Err(error) })?;
                total -= size;
            }
        }
        Ok(total)
    }

    fn write(&self, entries: &[(Key, Vec<u8>)], limit: u64) -> io::Result<()> {
        let folder = self.root.join(ENTRIES);
        fs::create_dir_all(&folder)?;
        // The ledger is charged first, so that a writer that is killed leaves it too high and never too low.
        let added = entries.iter().map(|(_, value)| value.len() as u64).sum();
        let mut is_over = false;
        self.account(|total| {
            let total = total.map_or_else(|| self.evict(u64::MAX), Ok)?.saturating_add(added);
            is_over = total > limit;
            Ok(total)
        })?;
        for (key, value) in entries {
            let mut file = tempfile::Builder::new()
                .prefix(PARTIAL)
                .permissions(Permissions::from_mode(0o666))
                .tempfile_in(&folder)?;
            file.write_all(value)?;
            // Another process may have evicted or cleared the file already.
            file.persist(self.path(key))
                .map(drop)
                .or_else(|it| if it.error.kind() == io::ErrorKind::NotFound { Ok(()) } else { Err(it.error) })?;
        }
        // Going a tenth below the limit keeps a full cache from being scanned on every write.
        if is_over { self.account(|_| self.evict(limit - limit / 10)) } else { Ok(()) }
    }
}

impl Store for Folder {
    fn get(&self, keys: &[Key]) -> Result<Vec<Option<Vec<u8>>>, String> {
        let read = |key| {
            let file = File::open(self.path(key)).ok()?;
            // A cache that is read-only still serves.
            let _ = file.set_modified(SystemTime::now());
            read_limited(&file, file.metadata().ok()?.len()).ok()
        };
        Ok(keys.iter().map(read).collect())
    }

    fn put(&self, entries: Vec<(Key, Vec<u8>)>, size_limit: u64) -> Result<(), String> {
        self.write(&entries, size_limit).map_err(|error| error.to_string())
    }

    fn stats(&self) -> Result<CacheStats, String> {
        let files = self.files().map_err(|error| error.to_string())?;
        let is_whole =
            |path: &PathBuf| path.file_name().is_some_and(|name| !name.to_string_lossy().starts_with(PARTIAL));
        Ok(CacheStats {
            entries: files.iter().filter(|(.., path)| is_whole(path)).count() as u64,
            bytes: files.iter().map(|(_, size, _)| size).sum(),
        })
    }

    fn clear(&self) -> Result<(), String> {
        if self.root.join(ENTRIES).exists() {
            self.account(|_| self.evict(0)).map_err(|error| error.to_string())
        } else {
            Ok(())
        }
    }
}

impl fmt::Display for Folder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.root.display().fmt(f)
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn the_least_recently_used_entry_goes_first() {
        let scratch = tempfile::tempdir().unwrap();
        let folder = Folder::new(scratch.path().into());
        let keys = [b"a", b"b", b"c", b"d"].map(|name| blake3::hash(name));
        for (age, key) in [30, 20, 10].into_iter().zip(keys) {
            folder.put(vec![(key, vec![0; 100])], 350).unwrap();
            File::open(folder.path(&key)).unwrap().set_modified(SystemTime::now() - Duration::from_secs(age)).unwrap();
        }
        folder.get(&keys[..1]).unwrap();
        fs::write(scratch.path().join(LEDGER), "damaged").unwrap();
        folder.put(vec![(keys[3], vec![0; 100])], 350).unwrap();
        assert_eq!(
            folder.get(&keys).unwrap().iter().map(Option::is_some).collect::<Vec<_>>(),
            [true, false, true, true]
        );
        assert_eq!(folder.stats().unwrap(), CacheStats { entries: 3, bytes: 300 });
    }
}
