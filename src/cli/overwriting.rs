//! Keeps a command from writing over a file that it reads, or writing two things to one file. Files are told apart by
//! what they are and not by their names, so a link or another spelling changes nothing.

use std::ffi::OsString;
use std::fs::{self, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use super::console::{Failure, usage};

/// What a file is to the command.
#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    /// It is read.
    Input,
    /// It is the MLIR that is read, and that the command's output of MLIR may replace.
    Rewritten,
    /// It is a stage of `--save-temps`, which may be written more than once.
    Stage,
    /// It is written.
    Output,
    /// It is the output of MLIR.
    Program,
    /// It is open already, and is added to, as standard output is.
    Stream,
}

#[derive(PartialEq)]
enum Identity {
    Existing {
        device: u64,
        inode: u64,
    },
    /// A name in an existing folder.
    Planned {
        device: u64,
        folder: u64,
        name: OsString,
    },
}

/// The files that this run of the command has claimed. Stages are written from any thread, long before the outputs.
static CLAIMS: Mutex<Vec<(Identity, PathBuf, Purpose)>> = Mutex::new(Vec::new());

impl Identity {
    /// `None` for what is no plain file, such as a pipe or `/dev/null`, where nothing can be lost.
    fn of(path: &Path, purpose: Purpose) -> Option<Self> {
        let is_read = matches!(purpose, Purpose::Input | Purpose::Rewritten);
        let standard = Path::new(if is_read { "/dev/stdin" } else { "/dev/stdout" });
        let path = if path == Path::new("-") { standard } else { path };
        let existing =
            |file: Metadata| file.is_file().then(|| Self::Existing { device: file.dev(), inode: file.ino() });
        match fs::metadata(path) {
            Ok(file) => existing(file),
            Err(_) => {
                let destination = follow_links(path).ok()?;
                let folder = fs::metadata(folder_of(&destination)).ok()?;
                Some(Self::Planned {
                    device: folder.dev(),
                    folder: folder.ino(),
                    name: destination.file_name()?.into(),
                })
            }
        }
    }
}

/// Notes what `path` is for, unless the same file is already for something that would be lost.
pub fn claim(path: &Path, purpose: Purpose) -> Result<(), Failure> {
    use Purpose::*;
    let Some(identity) = Identity::of(path, purpose) else { return Ok(()) };
    let mut claims = CLAIMS.lock().unwrap_or_else(PoisonError::into_inner);
    for (_, other, earlier) in claims.iter().filter(|(other, ..)| *other == identity) {
        let message = match (*earlier, purpose) {
            (Input | Rewritten, Input | Rewritten) | (Rewritten, Program) | (Stage, Stage) | (Stream, Stream) => {
                continue;
            }
            (Input | Rewritten, _) => {
                format!("writing `{}` would replace the input `{}`", path.display(), other.display())
            }
            (_, Input | Rewritten) => {
                format!("writing `{}` would replace the input `{}`", other.display(), path.display())
            }
            _ if other == path => format!("two outputs would be written to `{}`", path.display()),
            _ => format!("the outputs `{}` and `{}` are the same file", other.display(), path.display()),
        };
        return Err(usage(&message, "give each output a file of its own"));
    }
    claims.push((identity, path.to_owned(), purpose));
    Ok(())
}

/// The file that `path` leads to through any symbolic links. It need not exist yet.
pub fn follow_links(path: &Path) -> std::io::Result<PathBuf> {
    /// Linux's own limit.
    const MOST_LINKS: usize = 40;
    let mut path = path.to_owned();
    for _ in 0..=MOST_LINKS {
        let Ok(next) = path.read_link() else { return Ok(path) };
        path.pop();
        path.push(next);
    }
    Err(std::io::Error::from_raw_os_error(libc::ELOOP))
}

pub fn folder_of(file: &Path) -> &Path {
    file.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}
