//! The facts about a kernel that its vendor's format has no place for. They travel as one line of JSON for each
//! kernel: in a comment of PTX, and otherwise in a section that is not loaded.
//!
//! This is what the compiler and the readers agree on. Others read the facts from [`Kernel`].

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Serialize};

use crate::bytes::Span;
use crate::limits::MAX_INTERFACE_SIZE;
use crate::{ArgumentSource, CodeObject, Error, Field, GridBounds, Kernel, Memref, Promise};

/// The section of an ELF file that holds the lines.
pub const SECTION: &str = ".gpu_opt.kernels";
/// What starts each line in PTX.
pub const COMMENT: &str = "// gpu-opt kernel ";
/// The type of an argument that is an address.
pub const POINTER: &str = "ptr";
/// A line of any other version is passed over.
const VERSION: u32 = 1;

/// One kernel's facts.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Interface {
    /// The kernel's.
    pub name: String,
    /// As [`Kernel::promises`].
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub promises: Vec<Promise>,
    /// The only block size that the code is right for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub block: Option<[u32; 3]>,
    /// As [`Kernel::grid`].
    #[serde(skip_serializing_if = "Option::is_none")]
    pub grid: Option<GridBounds>,
    /// As [`Kernel::dynamic_shared_memory`].
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dynamic_shared_memory: Option<u32>,
    /// As [`Kernel::register_limit`].
    #[serde(skip_serializing_if = "Option::is_none")]
    pub register_limit: Option<u64>,
    /// Each argument's type.
    pub types: Vec<String>,
    /// The numbers of the arguments that the code does not use.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub unused: Vec<usize>,
    /// The source's arguments, if they are known.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub sources: Vec<Declaration>,
    /// As [`Kernel::aligned_accesses`].
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub aligned_accesses: Vec<[u32; 3]>,
    /// As [`Kernel::shows_lane_syncs`].
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub shows_lane_syncs: bool,
    /// [`Kernel::checking_build`], as [`encode_build`] gives it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub checking_build: Option<String>,
}

/// An object as text.
pub fn encode_build(bytes: &[u8]) -> String {
    BASE64_STANDARD.encode(bytes)
}

/// One of the source's arguments.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Declaration {
    /// As MLIR prints it.
    #[serde(rename = "type")]
    pub ty: String,
    /// How it is passed.
    pub form: Form,
    /// As [`ArgumentSource::read_only`].
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub read_only: bool,
}

/// What a host function takes and returns. It travels as JSON, in an attribute of the function.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct HostInterface {
    /// In order.
    pub parameters: Vec<Declaration>,
    /// In order.
    pub results: Vec<Declaration>,
    /// The number of each parameter whose memory the host itself uses, with the line of one such use.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub used_on_host: Vec<(usize, u32)>,
}

/// How one of the source's arguments is passed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Form {
    /// As one argument.
    Value,
    /// As one pointer.
    Bare(Memref),
    /// As two pointers, an offset, the sizes and the strides.
    Fields(Memref),
    /// As a rank and a pointer.
    Unranked,
}

#[derive(Serialize, Deserialize)]
struct Line<T> {
    version: u32,
    kernel: T,
}

impl Form {
    /// The field and the dimension of each argument that it takes.
    pub fn fields(&self) -> Vec<(Option<Field>, Option<u32>)> {
        let whole = |fields: &[Field]| Vec::from_iter(fields.iter().map(|&field| (Some(field), None)));
        match self {
            Self::Value => vec![(None, None)],
            Self::Bare(_) => whole(&[Field::Aligned]),
            Self::Unranked => whole(&[Field::Rank, Field::Descriptor]),
            Self::Fields(memref) => {
                let mut fields = whole(&[Field::Allocated, Field::Aligned, Field::Offset]);
                for field in [Field::Size, Field::Stride] {
                    fields.extend((0..memref.sizes.len() as u32).map(|dimension| (Some(field), Some(dimension))));
                }
                fields
            }
        }
    }

    pub(crate) fn memref(&self) -> Option<&Memref> {
        match self {
            Self::Bare(memref) | Self::Fields(memref) => Some(memref),
            Self::Value | Self::Unranked => None,
        }
    }
}

/// What each of a kernel's arguments stands for, in order.
pub fn expand(declarations: &[Declaration]) -> impl Iterator<Item = ArgumentSource> {
    (0..).zip(declarations).flat_map(|(argument, Declaration { ty, form, read_only })| {
        form.fields().into_iter().map(move |(field, dimension)| {
            let memref = form.memref().filter(|_| field == Some(Field::Aligned)).cloned();
            let read_only =
                *read_only && !matches!(field, Some(Field::Allocated | Field::Offset | Field::Size | Field::Stride));
            ArgumentSource { argument, ty: ty.clone(), field, dimension, memref, read_only }
        })
    })
}

impl Interface {
    /// Its line, without the end.
    pub fn to_line(&self) -> String {
        serde_json::to_string(&Line { version: VERSION, kernel: self }).unwrap_or_default()
    }

    /// The bytes that it takes once each argument has its own copy of its source's type.
    fn expanded_size(&self) -> u64 {
        self.sources.iter().map(|source| source.ty.len() as u64 * source.form.fields().len() as u64).sum()
    }

    /// Adds the facts to `kernel`, unless they are of a kernel with other arguments.
    pub fn add_to(self, kernel: &mut Kernel) {
        if let Some(arguments) = &mut kernel.args {
            let arguments = Vec::from_iter(arguments.iter_mut().filter(|argument| !argument.is_hidden()));
            if arguments.len() != self.types.len() {
                return;
            }
            let mut sources = expand(&self.sources);
            for (number, (argument, ty)) in arguments.into_iter().zip(self.types).enumerate() {
                argument.ty = Some(ty);
                argument.source = sources.next();
                argument.unused = self.unused.binary_search(&number).is_ok();
            }
        }
        kernel.reqd_workgroup_size = kernel.reqd_workgroup_size.or(self.block);
        kernel.grid = self.grid;
        kernel.dynamic_shared_memory = self.dynamic_shared_memory;
        kernel.register_limit = self.register_limit;
        kernel.promises = self.promises;
        kernel.aligned_accesses = self.aligned_accesses;
        kernel.shows_lane_syncs = self.shows_lane_syncs;
        kernel.checking_build = self.checking_build.and_then(|text| BASE64_STANDARD.decode(text).ok());
    }
}

/// The lines in the comments of PTX, as a section holds them.
pub fn lines_in_ptx(ptx: &[u8]) -> Vec<u8> {
    let lines = ptx.split_inclusive(|&byte| byte == b'\n');
    lines.filter_map(|line| line.trim_ascii_start().strip_prefix(COMMENT.as_bytes())).flatten().copied().collect()
}

/// Adds the facts in `lines` to the kernels of `object`, which are sorted.
pub(crate) fn read(lines: Span<'_>, object: &mut CodeObject) -> Result<(), Error> {
    let too_large = || lines.too_large(MAX_INTERFACE_SIZE, "bytes");
    let mut room = MAX_INTERFACE_SIZE.checked_sub(lines.len()).ok_or_else(too_large)?;
    for line in lines.data.split(|&byte| byte == b'\n').filter(|line| !line.trim_ascii().is_empty()) {
        let head: Line<serde::de::IgnoredAny> = serde_json::from_slice(line).map_err(|error| lines.malformed(error))?;
        if head.version != VERSION {
            continue;
        }
        let Line::<Interface> { kernel: interface, .. } =
            serde_json::from_slice(line).map_err(|error| lines.malformed(error))?;
        room = room.checked_sub(interface.expanded_size()).ok_or_else(too_large)?;
        // A kernel that has been renamed or edited since is taken as its vendor's format describes it.
        if let Ok(position) = object.kernels.binary_search_by(|kernel| kernel.name.cmp(&interface.name)) {
            interface.add_to(&mut object.kernels[position]);
        }
    }
    Ok(())
}
