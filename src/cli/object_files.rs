//! Objects and bundles as files, and their names.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use gpu_opt::objects::{bundle, unpack};
use gpu_opt::{Diagnostic, Kind, Object, Result};
use indexmap::IndexMap;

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
        // Nested modules may share a name. Each one's objects are together, so a target that repeats starts another.
        let mut modules = IndexMap::<_, Vec<&Object>>::new();
        for (run, objects) in objects.chunk_by(|a, b| a.module == b.module).enumerate() {
            let mut repeat = 0;
            for object in objects {
                let is_twin = |it: &&Object| it.contents.target == object.contents.target;
                repeat += usize::from(modules.get(&(run, repeat)).is_some_and(|members| members.iter().any(is_twin)));
                modules.entry((run, repeat)).or_default().push(object);
            }
        }
        let mut files = Vec::new();
        for members in modules.into_values() {
            let module = &members[0].module;
            let refuse = |error| Diagnostic::error(Kind::Target, format!("cannot bundle `@{module}`: {error}"));
            let mut images = Vec::new();
            for object in &members {
                let mut found = unpack(&object.bytes).map_err(refuse)?;
                // A lone cubin does not say that it was built for a family.
                found.iter_mut().for_each(|image| image.contents.target.clone_from(&object.contents.target));
                images.extend(found);
            }
            let stem = safe(module, MAX_MODULE);
            let bundles = bundle(&images).map_err(refuse)?.into_iter();
            files.extend(bundles.map(|it| Self {
                stem: stem.clone(),
                extension: it.format.extension(),
                bytes: it.bytes,
            }));
        }
        Ok(files)
    }
}

/// Makes `folder`, and gives each file its path there, with a number added if its name is taken.
pub fn place(folder: &Path, files: &[ObjectFile]) -> Result<Vec<(PathBuf, Vec<u8>)>> {
    std::fs::create_dir_all(folder)
        .map_err(|error| Diagnostic::error(Kind::Io, format!("cannot make `{}`: {error}", folder.display())))?;
    let (mut taken, mut counts) = (HashSet::new(), IndexMap::<_, usize>::new());
    let mut path = |ObjectFile { stem, extension, .. }: &ObjectFile| loop {
        let count = counts.entry((stem.clone(), *extension)).or_default();
        *count += 1;
        let name = if *count == 1 { format!("{stem}.{extension}") } else { format!("{stem}.{count}.{extension}") };
        if taken.insert(name.clone()) {
            return folder.join(name);
        }
    };
    Ok(files.iter().map(|file| (path(file), file.bytes.clone())).collect())
}
