//! Reads inputs, and writes outputs so that a failure leaves what was there untouched.

use std::fs::{self, File, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use gpu_opt::{Diagnostic, Kind, Source};

use super::console::Failure;
use super::signals;

/// `-` is standard input.
pub fn read(path: &Path) -> gpu_opt::Result<Source> {
    if path == Path::new("-") { Source::read_from("<stdin>", io::stdin().lock()) } else { Source::read(path) }
}

fn unwritable(path: &Path, error: &io::Error) -> Failure {
    if error.kind() == io::ErrorKind::BrokenPipe {
        // The reader has what it wanted, as with `| head`.
        return Failure::Shown(Kind::Io);
    }
    let name = if path == Path::new("-") { "to standard output".into() } else { format!("`{}`", path.display()) };
    Diagnostic::error(Kind::Io, format!("cannot write {name}: {error}")).into()
}

pub fn print(contents: &[u8]) -> Result<(), Failure> {
    let mut stdout = io::stdout().lock();
    stdout.write_all(contents).and_then(|()| stdout.flush()).map_err(|error| unwritable(Path::new("-"), &error))
}

/// Writes each file beside its destination, and moves them into place only once all are written. `-` is standard
/// output, and a device or a pipe is written to directly.
pub fn write_all(files: &[(PathBuf, Vec<u8>)]) -> Result<(), Failure> {
    let is_stream = |path: &Path| {
        path == Path::new("-")
            || path.starts_with("/dev/fd")
            || path.starts_with("/dev/stdout")
            || fs::metadata(path).is_ok_and(|it| !it.is_file())
    };
    for (path, contents) in files.iter().filter(|(path, _)| is_stream(path)) {
        match path == Path::new("-") {
            true => print(contents)?,
            false => File::options()
                .append(true)
                .open(path)
                .and_then(|mut file| file.write_all(contents))
                .map_err(|error| unwritable(path, &error))?,
        }
    }
    let _undisturbed = signals::Deferred::new();
    let staged = files
        .iter()
        .filter(|(path, _)| !is_stream(path))
        .map(|(path, contents)| stage(path, contents).map_err(|error| unwritable(path, &error)));
    for (file, destination) in staged.collect::<Result<Vec<_>, _>>()? {
        file.persist(&destination).map_err(|failed| unwritable(&destination, &failed.error))?;
    }
    Ok(())
}

/// The file that `path` leads to through any symbolic links. It need not exist yet.
fn follow_links(path: &Path) -> io::Result<PathBuf> {
    /// Linux's own limit.
    const MOST_LINKS: usize = 40;
    let mut path = path.to_owned();
    for _ in 0..=MOST_LINKS {
        let Ok(next) = path.read_link() else { return Ok(path) };
        path.pop();
        path.push(next);
    }
    Err(io::Error::from_raw_os_error(libc::ELOOP))
}

fn stage(path: &Path, contents: &[u8]) -> io::Result<(tempfile::TempPath, PathBuf)> {
    // Replacing a link would cut it off from the file that it points to.
    let destination = follow_links(path)?;
    let folder = destination.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    fs::metadata(folder)?;
    let mut file =
        tempfile::Builder::new().prefix(".gpu-opt-").permissions(Permissions::from_mode(0o666)).tempfile_in(folder)?;
    file.as_file_mut().write_all(contents)?;
    if let Ok(existing) = fs::metadata(&destination) {
        file.as_file().set_permissions(existing.permissions())?;
    }
    Ok((file.into_temp_path(), destination))
}
