//! The C API. The comments on its items are those of its header.

#![allow(unsafe_code, clippy::missing_safety_doc)]

mod arguments;
mod calls;
mod compiling;
mod devices;
mod failure;
mod programs;
mod tensor_maps;
mod text;
