//! What a job is looked up by in the cache, and the form in which its result is kept there.

use gpu_opt_passes::mlir::{Op, PrintOptions};
use serde::{Deserialize, Serialize};

use super::worker::Finished;
use crate::cache::Key;
use crate::support::os::build_id;
use crate::target::{Object, TargetAttr};
use crate::{Diagnostic, Location, Options};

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

/// Stands for a module without its targets, and without its position in the file unless the object would record that.
pub(crate) fn module_key(module: Op<'_>, target_records_positions: bool) -> Key {
    let targets = module.remove("targets");
    let records_positions = target_records_positions
        || module.walk().into_iter().any(|op| op.name() == "cf.assert" || op.has_debug_scope());
    let text = module.print(PrintOptions {
        generic: true,
        local_scope: true,
        debug_info: records_positions,
        ..PrintOptions::default()
    });
    // Text gives only the names of resources.
    let has_resources = String::from_utf8_lossy(&text).contains("dense_resource<");
    let key = hash(&[&text, &if has_resources { module.to_bytecode() } else { Vec::new() }]);
    targets.into_iter().for_each(|targets| module.set("targets", targets));
    key
}

pub(crate) fn job_key(module: &Key, target: &Key) -> Key {
    hash(&[module.as_bytes(), target.as_bytes()])
}

/// An entry is this as a line of JSON, and then the object's bytes.
#[derive(Serialize, Deserialize)]
struct Header {
    object: Object,
    /// With each position as the number of an operation in the module, so that it holds wherever that moves.
    warnings: Vec<Diagnostic>,
    chosen: Option<String>,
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
    Some([serde_json::to_vec(&header).ok()?, b"\n".to_vec(), bytes].concat())
}

pub(crate) fn decode(entry: &[u8], module: Option<Op<'_>>) -> Option<Finished> {
    let (header, bytes) = entry.split_at(entry.iter().position(|&byte| byte == b'\n')? + 1);
    let Header { mut object, mut warnings, chosen } = serde_json::from_slice(header).ok()?;
    object.bytes = bytes.to_vec();
    relocate(&mut warnings, module, |places, at| places.get(at.line as usize)?.clone());
    Some(Finished { object: Ok(object), warnings, chosen })
}
