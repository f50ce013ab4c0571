//! Finds the files that the assembler's options name, such as that of `--options-file`. An object depends on them.

use std::path::PathBuf;

use indexmap::IndexMap;

use crate::support::input::read_file;

/// Each file with a digest of its contents. Any word that is a file's name counts, in the options or in such a file:
/// one file too many costs only a miss in the cache.
pub(super) fn named_by(options: &[String]) -> IndexMap<PathBuf, blake3::Hash> {
    let mut files = IndexMap::new();
    let mut words = options.to_vec();
    while let Some(word) = words.pop() {
        let value = word.strip_prefix('-').map_or(&word[..], |option| option.split_once('=').unwrap_or_default().1);
        for path in value.split(',').map(PathBuf::from).filter(|path| path.is_file()) {
            if !files.contains_key(&path)
                && let Ok(contents) = read_file(&path)
            {
                files.insert(path, blake3::hash(&contents));
                words.extend(shlex::Shlex::new(&String::from_utf8_lossy(&contents)));
            }
        }
    }
    files
}
