//! What make, Ninja, Bazel and cargo need of a compiler: a depfile, and a share in their limit on jobs.

#![allow(unsafe_code)]

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use gpu_opt::{Diagnostic, Kind, Options};

use crate::console::Failure;

/// The jobserver of the make or cargo that started this process. It must be asked for before any file is opened.
pub fn jobserver() -> Option<jobserver::Client> {
    // SAFETY: nothing has been opened yet, so the descriptors that the variable names can be no others, and they
    // are checked to be pipes.
    unsafe { jobserver::Client::from_env_ext(true) }.client.ok()
}

pub fn share_jobs(options: Options, jobserver: Option<jobserver::Client>) -> Options {
    let share = |options: Options, client: jobserver::Client| {
        options.thread_permits(move || Some(Box::new(client.try_acquire().ok()??)))
    };
    jobserver.into_iter().fold(options, share)
}

/// A rule in make's syntax by which `outputs` depend on `inputs`.
pub fn depfile<'a>(outputs: impl Iterator<Item = &'a Path>, inputs: &[PathBuf]) -> Result<Vec<u8>, Failure> {
    let outputs: Vec<_> = outputs.filter(|path| *path != Path::new("-")).map(escape).collect::<Result<_, _>>()?;
    if outputs.is_empty() {
        return Err(Diagnostic::error(Kind::Usage, "a depfile needs an output file to be about")
            .help("pass `-o FILE` or `--out-dir=DIR`")
            .into());
    }
    let inputs: Vec<_> = inputs.iter().map(|path| escape(path)).collect::<Result<_, _>>()?;
    Ok([outputs.join(&b' '), b": ".to_vec(), inputs.join(&b" \\\n  "[..]), b"\n".to_vec()].concat())
}

fn escape(path: &Path) -> Result<Vec<u8>, Failure> {
    let mut escaped = Vec::new();
    for &byte in path.as_os_str().as_bytes() {
        match byte {
            b'\n' | b'\r' => return Err(Diagnostic::error(Kind::Io, format!("a depfile cannot name {path:?}")).into()),
            b' ' | b'\t' | b'#' | b':' => escaped.push(b'\\'),
            b'$' => escaped.push(b'$'),
            _ => {}
        }
        escaped.push(byte);
    }
    Ok(escaped)
}
