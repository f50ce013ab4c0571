//! Objects and bundles as files, and their names.

use std::collections::HashSet;
use std::io::Write;
use std::path::Path;

use gpu_opt_passes::{Diagnostic, Kind, Result};
use indexmap::IndexMap;

use super::files::{Outgoing, write_all};
use super::overwriting::Purpose;
use crate::target::Object;

/// Short enough that a module's name and a chip's, with an extension, fit any file system.
const MAX_MODULE: usize = 180;
const MAX_CHIP: usize = 48;

pub struct ObjectFile {
    stem: String,
    extension: &'static str,
    pub bytes: Vec<u8>,
}

/// `text` as part of a file's name, which cannot lead out of the folder.
fn safe(text: &str, limit: usize) -> String {
    let part =
        text[..text.floor_char_boundary(limit)].replace(|c: char| matches!(c, '/' | '\\') || c.is_control(), "_");
    if part.is_empty() || part.starts_with('.') { format!("_{part}") } else { part }
}

impl ObjectFile {
    /// `MODULE.CHIP.EXT`.
    pub fn new(object: Object) -> Self {
        let stem = format!("{}.{}", safe(&object.module, MAX_MODULE), safe(&object.contents.target, MAX_CHIP));
        Self { stem, extension: object.contents.format.extension(), bytes: object.bytes }
    }

    /// `MODULE.CHIP.ll`.
    pub fn llvm_text(object: &Object) -> Result<Self> {
        Ok(Self { extension: "ll", bytes: object.to_llvm_text()?.into(), ..Self::new(object.clone()) })
    }

    /// `MODULE.EXT` for each module and vendor.
    pub fn bundles(objects: &[Object]) -> Result<Vec<Self>> {
        let mut files = Vec::new();
        for members in Object::by_module(objects) {
            let stem = safe(&members[0].module, MAX_MODULE);
            let bundles = Object::bundle(members)?.into_iter();
            files.extend(bundles.map(|it| Self {
                stem: stem.clone(),
                extension: it.format.extension(),
                bytes: it.bytes,
            }));
        }
        Ok(files)
    }
}

fn make_folder(folder: &Path) -> Result<()> {
    let unmade = |error| Diagnostic::error(Kind::Io, format!("cannot make `{}`: {error}", folder.display())).into();
    std::fs::create_dir_all(folder).map_err(unmade)
}

/// A name that must be changed to suit a file gets a digest in front, so that it stays apart from every other.
fn stage_file_name(name: &str) -> String {
    // The end of the name tells the stages apart.
    let fitted = safe(&name[name.ceil_char_boundary(name.len().saturating_sub(MAX_MODULE))..], MAX_MODULE);
    if fitted == name { fitted } else { format!("{}-{fitted}", &blake3::hash(name.as_bytes()).to_hex()[..12]) }
}

/// Writes each stage's output into `folder` at once, so that it is there even if a later stage fails.
pub fn stage_writer(folder: &Path) -> Result<impl Fn(&str, &[u8]) + Send + Sync + use<>> {
    let folder = make_folder(folder).map(|()| folder.to_owned())?;
    Ok(move |name: &str, contents: &[u8]| {
        let path = folder.join(stage_file_name(name));
        if write_all(&[Outgoing { path: path.clone(), contents: contents.to_vec(), purpose: Purpose::Stage }]).is_err()
        {
            let _ = writeln!(std::io::stderr(), "warning: cannot write `{}`", path.display());
        }
    })
}

/// Makes `folder`, and gives each file its path there, with a number added if its name is taken.
pub fn place(folder: &Path, files: &[ObjectFile]) -> Result<Vec<Outgoing>> {
    make_folder(folder)?;
    let mut taken = HashSet::new();
    let mut counts = IndexMap::<_, usize>::new();
    let mut path = |ObjectFile { stem, extension, .. }: &ObjectFile| loop {
        let count = counts.entry((stem.clone(), *extension)).or_default();
        *count += 1;
        let name = if *count == 1 { format!("{stem}.{extension}") } else { format!("{stem}.{count}.{extension}") };
        if taken.insert(name.clone()) {
            return folder.join(name);
        }
    };
    Ok(files.iter().map(|file| Outgoing::new(path(file), file.bytes.clone())).collect())
}
