//! What a kernel's argument was in the source, before a memref became several arguments.

use std::fmt;

use serde::{Deserialize, Serialize};

/// The part of the source that one of a kernel's arguments stands for.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ArgumentSource {
    /// Which of the source's arguments it belongs to, from 0.
    pub argument: u32,
    /// That argument's type, as MLIR prints it.
    #[serde(rename = "type")]
    pub ty: String,
    /// Which field of a memref it is. A bare pointer is [`Field::Aligned`].
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub field: Option<Field>,
    /// For a size or a stride: of which dimension.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub dimension: Option<u32>,
    /// For [`Field::Aligned`]: what the memref's type says.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub memref: Option<Memref>,
    /// Whether the kernel is known never to write through this pointer.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub read_only: bool,
}

/// The fields in which a memref is passed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Field {
    /// The pointer that would be freed.
    Allocated,
    /// The pointer from which the offset counts.
    Aligned,
    /// The elements before the first.
    Offset,
    /// The elements along one dimension.
    Size,
    /// The elements between neighbours along one dimension.
    Stride,
    /// An unranked memref's number of dimensions.
    Rank,
    /// The address of an unranked memref's other fields.
    Descriptor,
}

impl fmt::Display for Field {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}

/// A ranked memref's type. A number that only a launch gives is `None`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Memref {
    /// Such as `f32`.
    pub element_type: String,
    /// In bytes. It is `None` for an element whose size depends on the target.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub element_size: Option<u64>,
    /// In elements, as the rest are.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub offset: Option<i64>,
    /// Outermost first.
    pub sizes: Vec<Option<i64>>,
    /// Outermost first.
    pub strides: Vec<Option<i64>>,
}
