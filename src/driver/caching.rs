//! What a job is looked up by in the cache, and the form in which its result is kept there.

use gpu_opt_passes::mlir::Op;
use gpu_opt_passes::{Diagnostic, Location};
use indexmap::IndexMap;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::worker::{Finished, UnitCode};
use crate::cache::{Cache, Key};
use crate::options::Options;
use crate::support::os::build_id;
use crate::target::{Object, Signature, TargetAttr};

/// A part of every key, so that an entry in another layout is never found.
const FORMAT: &str = "gpu-opt cache entry 1";

pub(crate) fn hash(parts: &[&[u8]]) -> Key {
    let mut hasher = blake3::Hasher::new_derive_key(FORMAT);
    for part in parts {
        hasher.update(&(part.len() as u64).to_le_bytes()).update(part);
    }
    hasher.finalize()
}

/// Stands for everything but the module. `None` if the target cannot say what its objects depend on.
pub(crate) fn target_key(target: &dyn TargetAttr, attribute: &str, options: &Options) -> Option<Key> {
    let settings = format!("{} {:?}", options.fingerprint(), target.lowering());
    // The build's identifier covers the LLVM that is linked in, and changes that came without a new version.
    let versions = [env!("CARGO_PKG_VERSION").as_bytes(), &build_id()].concat();
    Some(hash(&[&versions, attribute.as_bytes(), settings.as_bytes(), &target.fingerprint()?]))
}

/// The entry under each of `keys`.
pub(super) fn get(cache: &Cache, keys: &[Option<Key>], warnings: &mut Vec<Diagnostic>) -> Vec<Option<Vec<u8>>> {
    let present: Vec<_> = keys.iter().flatten().copied().collect();
    let mut entries = cache.get(&present, warnings).into_iter();
    keys.iter().map(|key| key.and_then(|_| entries.next().flatten())).collect()
}

pub(crate) fn job_key(module: &Key, target: &Key) -> Key {
    hash(&[module.as_bytes(), target.as_bytes()])
}

/// An entry is a header as a line of JSON, and then an object's bytes.
fn join(header: &impl Serialize, bytes: &[u8]) -> Option<Vec<u8>> {
    Some([&serde_json::to_vec(header).ok()?[..], b"\n", bytes].concat())
}

fn split<H: DeserializeOwned>(entry: &[u8]) -> Option<(H, Vec<u8>)> {
    let (header, bytes) = entry.split_at(entry.iter().position(|&byte| byte == b'\n')? + 1);
    Some((serde_json::from_slice(header).ok()?, bytes.to_vec()))
}

#[derive(Serialize, Deserialize)]
struct Header {
    object: Object,
    /// With each position as the number of an operation in the module, so that it holds wherever that moves.
    warnings: Vec<Diagnostic>,
    chosen: Vec<String>,
}

fn relocate(
    warnings: &mut [Diagnostic],
    module: Option<Op<'_>>,
    translate: impl Fn(&[Option<Location>], &Location) -> Option<Location>,
) {
    let Some(module) = module.filter(|_| !warnings.is_empty()) else { return };
    let places: Vec<_> = module.walk().into_iter().map(Op::location).collect();
    for warning in warnings {
        for location in warning.notes.iter_mut().map(|note| &mut note.location).chain([&mut warning.location]) {
            *location = location.as_ref().and_then(|at| translate(&places, at));
        }
    }
}

/// `None` for a job that failed.
pub(crate) fn encode(finished: &Finished, module: Option<Op<'_>>) -> Option<Vec<u8>> {
    let mut header = Header {
        object: finished.object.as_ref().ok()?.clone(),
        warnings: finished.warnings.clone(),
        chosen: finished.chosen.clone(),
    };
    relocate(&mut header.warnings, module, |places, at| {
        Some(Location::new("", places.iter().position(|place| place.as_ref() == Some(at))? as u32, 0))
    });
    let bytes = std::mem::take(&mut header.object.bytes);
    join(&header, &bytes)
}

pub(crate) fn decode(entry: &[u8], module: Option<Op<'_>>) -> Option<Finished> {
    let (Header { mut object, mut warnings, chosen }, bytes) = split(entry)?;
    object.bytes = bytes;
    relocate(&mut warnings, module, |places, at| places.get(at.line as usize)?.clone());
    Some(Finished { object: Ok(object), warnings, chosen })
}

#[derive(Serialize, Deserialize)]
struct UnitHeader {
    signatures: IndexMap<String, Signature>,
    chosen: Vec<String>,
}

/// `None` for a unit that failed, or that gave a warning, whose place could not be found again.
pub(super) fn encode_unit(finished: &Finished<UnitCode>) -> Option<Vec<u8>> {
    let code = finished.object.as_ref().ok().filter(|_| finished.warnings.is_empty())?;
    join(&UnitHeader { signatures: code.signatures.clone(), chosen: finished.chosen.clone() }, &code.bytes)
}

pub(super) fn decode_unit(entry: &[u8]) -> Option<Finished<UnitCode>> {
    let (UnitHeader { signatures, chosen }, bytes) = split(entry)?;
    Some(Finished { object: Ok(UnitCode { bytes, signatures }), warnings: Vec::new(), chosen })
}
