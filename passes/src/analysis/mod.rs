//! Answers questions about IR, for any pass. Changes nothing.

pub(crate) mod aliases;
pub(crate) mod escapes;
pub mod groups;
pub mod symbols;
pub(crate) mod uses;
