//! Reads inputs, and writes outputs so that a failure leaves what was there untouched.

use std::fs::{self, File, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use gpu_opt_passes::{Diagnostic, Kind};

use super::console::Failure;
use super::overwriting::{Purpose, claim, folder_of, follow_links};
use super::signals;
use crate::source::Source;

/// `-` is standard input.
pub fn read(path: &Path) -> gpu_opt_passes::Result<Source> {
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

/// A file to be written.
pub struct Outgoing {
    pub path: PathBuf,
    pub contents: Vec<u8>,
    pub purpose: Purpose,
}

impl Outgoing {
    pub fn new(path: PathBuf, contents: Vec<u8>) -> Self {
        Self { path, contents, purpose: Purpose::Output }
    }
}

fn is_stream(path: &Path) -> bool {
    path == Path::new("-")
        || path.starts_with("/dev/fd")
        || path.starts_with("/dev/stdout")
        || fs::metadata(path).is_ok_and(|it| !it.is_file())
}

/// Notes that the command reads each of `paths`, so that it writes to none of them.
pub fn protect<'a>(paths: impl IntoIterator<Item = &'a PathBuf>) -> Result<(), Failure> {
    paths.into_iter().try_for_each(|path| claim(path, Purpose::Input))
}

/// Writes each file beside its destination, and moves them into place only once all are written. `-` is standard
/// output, and a device or a pipe is written to directly. Nothing is written if one is an input or another output.
pub fn write_all(files: &[Outgoing]) -> Result<(), Failure> {
    for file in files {
        claim(&file.path, if is_stream(&file.path) { Purpose::Stream } else { file.purpose })?;
    }
    for Outgoing { path, contents, .. } in files.iter().filter(|file| is_stream(&file.path)) {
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
        .filter(|file| !is_stream(&file.path))
        .map(|file| stage(&file.path, &file.contents).map_err(|error| unwritable(&file.path, &error)));
    for (file, destination) in staged.collect::<Result<Vec<_>, _>>()? {
        file.persist(&destination).map_err(|failed| unwritable(&destination, &failed.error))?;
    }
    Ok(())
}

fn stage(path: &Path, contents: &[u8]) -> io::Result<(tempfile::TempPath, PathBuf)> {
    // Replacing a link would cut it off from the file that it points to.
    let destination = follow_links(path)?;
    let folder = folder_of(&destination);
    fs::metadata(folder)?;
    let mut file =
        tempfile::Builder::new().prefix(".gpu-opt-").permissions(Permissions::from_mode(0o666)).tempfile_in(folder)?;
    file.as_file_mut().write_all(contents)?;
    if let Ok(existing) = fs::metadata(&destination) {
        file.as_file().set_permissions(existing.permissions())?;
    }
    Ok((file.into_temp_path(), destination))
}
