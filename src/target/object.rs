//! What a target makes, as plain data that can leave the thread and the context that it was made in.

use gpu_opt_objects::{Bundle, CodeObject, Format, Kernel, bundle, unpack};
use gpu_opt_passes::{Diagnostic, Kind, Result};
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::GpuModule;
use crate::llvm::LlvmModule;
use crate::options::Payload;

/// The bytes of an object, and what they say about themselves.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Serialized {
    /// The object.
    pub bytes: Vec<u8>,
    /// How far it was taken.
    pub payload: Payload,
    /// Its target, format and kernels.
    pub contents: CodeObject,
}

impl Serialized {
    /// `bytes` with their description.
    pub fn new(bytes: Vec<u8>, payload: Payload, contents: CodeObject) -> Self {
        Self { bytes, payload, contents }
    }
}

/// A kernel's type and argument attributes, as MLIR text.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Signature {
    /// Such as `!llvm.func<void (ptr, i64)>`.
    pub function_type: String,
    /// Such as `[{llvm.noalias}, {}]`.
    pub argument_attributes: Option<String>,
}

/// A value in a `#gpu.object`'s properties.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Property {
    /// An `i32`.
    I32(i32),
    /// An `i64`.
    I64(i64),
    /// A string.
    String(String),
}

/// One module compiled for one target: a `#gpu.object`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Object {
    /// The name of its `gpu.module`. It is empty for an object that was read from a file of its own.
    pub module: String,
    /// How far it was taken.
    pub payload: Payload,
    /// The hsaco, cubin, fatbin, assembly or bitcode.
    pub bytes: Vec<u8>,
    /// Its target, its format, and its kernels' resources.
    pub contents: CodeObject,
    /// The kernels' types, by name. The kernel table has the kernels that are both here and in `contents`.
    pub signatures: IndexMap<String, Signature>,
    /// The object's properties.
    pub properties: IndexMap<String, Property>,
}

impl Object {
    /// An object without properties, with a kernel table of `module`'s kernels.
    pub fn new(module: &GpuModule<'_>, serialized: Serialized) -> Self {
        let Serialized { bytes, payload, contents } = serialized;
        Self { signatures: module.kernels(), ..Self::without_table(&module.name(), payload, bytes, contents) }
    }

    pub(crate) fn without_table(module: &str, payload: Payload, bytes: Vec<u8>, contents: CodeObject) -> Self {
        Self {
            module: module.into(),
            payload,
            bytes,
            contents,
            signatures: IndexMap::new(),
            properties: IndexMap::new(),
        }
    }

    /// Cuts a list of objects, as a compile gives it, into each module's.
    pub fn by_module(mut objects: &[Self]) -> Vec<&[Self]> {
        let mut modules = Vec::new();
        while let Some(first) = objects.first() {
            // Nested modules may share a name, so a target that repeats starts another.
            let mut seen = std::collections::HashSet::new();
            let belongs =
                |it: &&Self| it.module == first.module && seen.insert((it.contents.target.clone(), it.contents.format));
            let own;
            (own, objects) = objects.split_at(objects.iter().take_while(belongs).count());
            modules.push(own);
        }
        modules
    }

    /// One module's objects as one file for each vendor's loader.
    pub fn bundle(objects: &[Self]) -> Result<Vec<Bundle>> {
        let module = objects.first().map_or("", |object| &object.module);
        let refuse = |error| Diagnostic::error(Kind::Target, format!("cannot bundle `@{module}`: {error}"));
        let mut images = Vec::new();
        for object in objects {
            let mut found = unpack(&object.bytes).map_err(refuse)?;
            // A lone cubin does not say that it was built for a family.
            for image in &mut found {
                image.contents.target.clone_from(&object.contents.target);
            }
            images.extend(found);
        }
        Ok(bundle(&images).map_err(refuse)?)
    }

    /// Its kernels, sorted by name.
    pub fn kernels(&self) -> &[Kernel] {
        &self.contents.kernels
    }

    /// A bitcode object as textual LLVM IR.
    pub fn to_llvm_text(&self) -> Result<String> {
        let not_bitcode = |why: &str| {
            Diagnostic::error(Kind::Usage, format!("the object for `{}` is not LLVM bitcode: {why}", self.module))
        };
        if self.contents.format != Format::Bitcode {
            return Err(not_bitcode("it was taken further").into());
        }
        crate::support::pool::isolated(|| {
            Ok(LlvmModule::parse(&self.bytes).map_err(|failure| not_bitcode(failure.first_line()))?.to_text())
        })
    }
}
