//! The part of XLA's C interface for foreign functions that a handler needs, as in jaxlib's `xla/ffi/api/c_api.h`.
//! XLA adds fields only at a structure's end, so some here stop early.

use std::ffi::{c_char, c_int, c_void};

pub const METADATA_EXTENSION: c_int = 1;
pub const STAGE_EXECUTE: c_int = 3;
pub const ERROR_INTERNAL: c_int = 13;

/// What starts most structures.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Head {
    size: usize,
    pub extension: *const MetadataExtension,
}

impl Head {
    pub fn of<T>() -> Self {
        Self { size: size_of::<T>(), extension: std::ptr::null() }
    }
}

#[derive(Clone, Copy)]
#[repr(C)]
pub struct Version {
    head: Head,
    pub major: c_int,
    pub minor: c_int,
}

#[repr(C)]
pub struct Metadata {
    size: usize,
    pub version: Version,
    pub traits: u32,
}

/// Only the fields up to `kind` are there if it is of another kind.
#[repr(C)]
pub struct MetadataExtension {
    size: usize,
    pub kind: c_int,
    next: *const c_void,
    pub metadata: *mut Metadata,
}

#[repr(C)]
pub struct ErrorArguments {
    pub head: Head,
    pub message: *const c_char,
    pub code: c_int,
}

#[repr(C)]
pub struct StreamArguments {
    pub head: Head,
    pub context: *mut c_void,
    pub stream: usize,
}

#[repr(C)]
pub struct Api {
    head: Head,
    pub version: Version,
    internal: *const c_void,
    pub create_error: unsafe extern "C" fn(*mut ErrorArguments) -> *mut c_void,
    unused: [*const c_void; 3],
    pub get_stream: unsafe extern "C" fn(*mut StreamArguments) -> *mut c_void,
}

#[repr(C)]
pub struct Buffer {
    head: Head,
    dtype: c_int,
    pub data: u64,
}

#[repr(C)]
pub struct Buffers {
    head: Head,
    pub count: usize,
    kinds: *const c_int,
    pub buffers: *const *const Buffer,
}

#[repr(C)]
pub struct Scalar {
    dtype: c_int,
    pub value: *const i64,
}

#[repr(C)]
pub struct Attributes {
    head: Head,
    pub count: usize,
    kinds: *const c_int,
    names: *const c_void,
    pub values: *const *const Scalar,
}

#[repr(C)]
pub struct Frame {
    pub head: Head,
    pub api: *const Api,
    pub context: *mut c_void,
    pub stage: c_int,
    pub operands: Buffers,
    pub results: Buffers,
    pub attributes: Attributes,
}
