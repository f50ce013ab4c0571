//! What make, Ninja, Bazel and cargo need of a compiler: a depfile, and a share in their limit on jobs.

#![allow(unsafe_code)]

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use gpu_opt_passes::{Diagnostic, Kind};

use super::console::Failure;
use crate::options::Options;

/// The jobserver of the make or cargo that started this process. It must be asked for before any file is opened.
pub fn jobserver() -> Option<jobserver::Client> {
    // SAFETY: nothing has been opened yet, so the descriptors that the variable names can be no others, and they
    // are checked to be pipes.
    unsafe { jobserver::Client::from_env_ext(true) }.client.ok()
}

pub fn share_jobs(options: Options, jobserver: Option<jobserver::Client>) -> Options {
    match jobserver {
        Some(client) => options.thread_permits(move || Some(Box::new(client.try_acquire().ok()??))),
        None => options,
    }
}

/// A rule in make's syntax by which `outputs` depend on `inputs`.
pub fn depfile<'a>(outputs: impl Iterator<Item = &'a Path>, inputs: &[PathBuf]) -> Result<Vec<u8>, Failure> {
    let outputs = outputs.filter(|path| *path != Path::new("-"));
    let outputs: Vec<_> = outputs.map(|path| escape(path, Place::Target)).collect::<Result<_, _>>()?;
    if outputs.is_empty() {
        return Err(Diagnostic::error(Kind::Usage, "a depfile needs an output file to be about")
            .help("pass `-o FILE` or `--out-dir=DIR`")
            .into());
    }
    let places = std::iter::once(Place::FirstInput).chain(std::iter::repeat(Place::LaterInput));
    let inputs: Vec<_> =
        inputs.iter().zip(places).map(|(path, place)| escape(path, place)).collect::<Result<_, _>>()?;
    Ok([outputs.join(&b' '), b": ".to_vec(), inputs.join(&b" \\\n  "[..]), b"\n".to_vec()].concat())
}

/// Where a path stands in a rule. Ninja knows few of make's escapes, so each is used only where make needs it.
#[derive(Clone, Copy, PartialEq)]
enum Place {
    Target,
    FirstInput,
    LaterInput,
}

fn escape(path: &Path, place: Place) -> Result<Vec<u8>, Failure> {
    let mut escaped = Vec::new();
    for &byte in path.as_os_str().as_bytes() {
        match byte {
            b'\n' | b'\r' => return Err(Diagnostic::error(Kind::Io, format!("a depfile cannot name {path:?}")).into()),
            b' ' | b'\t' | b'#' | b':' => escaped.push(b'\\'),
            b'%' if place == Place::Target => escaped.push(b'\\'),
            b'|' if place != Place::Target => escaped.push(b'\\'),
            // make looks for a recipe twice, and takes backslashes off each time.
            b';' => escaped.extend(br"\\\"),
            b'$' => escaped.push(b'$'),
            // No backslash keeps make from reading an assignment here.
            b'=' if place != Place::LaterInput => {
                escaped.extend(b"$(strip =)");
                continue;
            }
            _ => {}
        }
        escaped.push(byte);
    }
    Ok(escaped)
}
